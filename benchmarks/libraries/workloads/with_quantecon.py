"""Solve a model of savings by dynamic programming, and simulate the chain that results."""

import numpy as np
import scipy.fft
import scipy.linalg
import scipy.optimize
import scipy.sparse
import scipy.spatial
import scipy.special
import scipy.stats

EDIT = "markov/utilities.py", "_s_wise_max_argmax", "vals[j] > vals[m]", "vals[j] < vals[m]"


def savings(size):
    """Each state is a wealth, and each action what is kept of it. Income is random."""
    from quantecon.markov import DiscreteDP

    states, actions = np.tril_indices(size)
    incomes = np.arange(5)
    following = np.minimum(actions[:, None] + incomes, size - 1).ravel()
    rows = np.repeat(np.arange(len(states)), len(incomes))
    chances = scipy.sparse.csr_matrix((np.full(len(rows), 1 / len(incomes)), (rows, following)))
    return DiscreteDP(np.sqrt(states - actions), chances, 0.95, states, actions)


def solve(model, steps):
    solution = model.solve(method="policy_iteration")
    wealth = solution.mc.simulate(steps, init=0, random_state=0)
    return np.append(solution.v, wealth.mean())


def first():
    return solve(savings(30), 1000)


def prepare():
    model = savings(500)
    return lambda: solve(model, 5_000_000)
