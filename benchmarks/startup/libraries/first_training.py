"""Train a small transformer with JAX and Optax, for three steps. The last batch is shorter."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import own_timers

own_timers.time_jax()

LAYERS, WIDTH, TOKENS = 6, 32, 50
SHAPES = {"in": (WIDTH, 3 * WIDTH), "up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH)}
optimiser = optax.adamw(1e-3)


def initialise(key):
    def draw(number, shape):
        return jax.random.normal(jax.random.fold_in(key, number), shape) / shape[0] ** 0.5

    layers = [
        {name: draw(3 * layer + n + 1, shape) for n, (name, shape) in enumerate(SHAPES.items())}
        for layer in range(LAYERS)
    ]
    return draw(0, (TOKENS, WIDTH)), layers


@jax.jit
def loss(parameters, tokens):
    embedding, layers = parameters
    x = embedding[tokens[:, :-1]]
    for layer in layers:
        query, key, value = jnp.split(jax.nn.standardize(x) @ layer["in"], 3, axis=-1)
        x += jax.nn.softmax(query @ key.mT / WIDTH**0.5) @ value
        x += jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]
    return optax.softmax_cross_entropy_with_integer_labels(x @ embedding.T, tokens[:, 1:]).mean()


@jax.jit
def step(parameters, state, tokens):
    updates, state = optimiser.update(jax.grad(loss)(parameters, tokens), state, parameters)
    return optax.apply_updates(parameters, updates), state


parameters = initialise(jax.random.key(0))
state = optimiser.init(parameters)
text = np.random.default_rng(0).integers(TOKENS, size=(20, 17))
for batch in (text[:8], text[8:16], text[16:]):
    parameters, state = step(parameters, state, batch)
print(loss(parameters, text).round(2))
