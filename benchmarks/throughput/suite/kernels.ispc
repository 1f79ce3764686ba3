// The suite's compute-bound kernels. with_ispc.py defines REAL and the constants. The last
// parameter of each is the length of its second.

export void n_body(uniform REAL acceleration[], uniform REAL x[], uniform REAL y[],
                   uniform REAL z[], uniform REAL mass[], uniform int n) {
    foreach (i = 0 ... n) {
        REAL xi = x[i], yi = y[i], zi = z[i], ax = 0, ay = 0, az = 0;
        for (uniform int j = 0; j < n; j++) {
            REAL dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
            REAL squared = dx * dx + dy * dy + dz * dz + SOFTENING;
            REAL pull = mass[j] / (squared * sqrt(squared));
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        acceleration[i] = ax;
        acceleration[n + i] = ay;
        acceleration[2 * n + i] = az;
    }
}

static inline REAL normal(REAL d) {
    REAL k = 1 / (1 + P * abs(d));
    REAL tail = DENSITY * exp(-0.5 * d * d) * k * (B1 + k * (B2 + k * (B3 + k * (B4 + k * B5))));
    return select(d > 0, 1 - tail, tail);
}

export void black_scholes(uniform REAL call[], uniform REAL price[], uniform REAL strike[],
                          uniform REAL years[], uniform int n) {
    foreach (i = 0 ... n) {
        REAL s = price[i], k = strike[i], t = years[i];
        REAL spread = VOLATILITY * sqrt(t);
        REAL d = (log(s / k) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread;
        call[i] = s * normal(d) - k * exp(-RATE * t) * normal(d - spread);
    }
}

export void mandelbrot(uniform int counts[], uniform REAL xs[], uniform REAL ys[], uniform int n) {
    for (uniform int row = 0; row < n; row++) {
        foreach (column = 0 ... n) {
            REAL cx = xs[column], cy = ys[row], x = 0, y = 0;
            int count = 0;
            while (and(count < ITERATIONS, x * x + y * y <= 4)) {
                REAL next_x = x * x - y * y + cx, next_y = 2 * x * y + cy;
                unmasked {
                    x = next_x;
                    y = next_y;
                }
                count++;
            }
            counts[row * n + column] = count;
        }
    }
}

export void matmul(uniform REAL c[], uniform REAL a[], uniform REAL b[], uniform int n) {
    for (uniform int i = 0; i < n; i++) {
        foreach (j = 0 ... n) {
            REAL own = 0;
            for (uniform int k = 0; k < n; k++)
                own += a[i * n + k] * b[k * n + j];
            c[i * n + j] = own;
        }
    }
}
