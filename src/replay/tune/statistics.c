#include "replay/tune/statistics.h"

#include <math.h>
#include <stdlib.h>

double ranked_value(double *values, size_t count, size_t rank) {
    ptrdiff_t low = 0;
    ptrdiff_t high = (ptrdiff_t)count - 1;
    while (low < high) {
        const double pivot = values[low + (high - low) / 2];
        ptrdiff_t left = low;
        ptrdiff_t right = high;
        while (left <= right) {
            while (values[left] > pivot) {
                left++;
            }
            while (values[right] < pivot) {
                right--;
            }
            if (left <= right) {
                const double moved = values[left];
                values[left++] = values[right];
                values[right--] = moved;
            }
        }
        low = right < (ptrdiff_t)rank ? left : low;
        high = (ptrdiff_t)rank < left ? right : high;
    }
    return values[rank];
}

size_t allowance(size_t count, uint32_t share_ppm) {
    return count * (PARTS_PER_MILLION - share_ppm) / PARTS_PER_MILLION;
}

static int compare_descending(const void *a, const void *b) {
    return (*(const double *)a < *(const double *)b) - (*(const double *)a > *(const double *)b);
}

static double well_above(double value, double unit) {
    return 3 * value + 10 * unit;
}

/* The start of the lowest wide gap among the values down to that rank, or else infinity. */
static double lowest_gap(double *values, size_t count, size_t rank, double unit) {
    ranked_value(values, count, rank);
    qsort(values, rank + 1, sizeof *values, compare_descending);
    for (; rank > 0; rank--) {
        if (values[rank - 1] > well_above(values[rank], unit)) {
            return well_above(values[rank], unit);
        }
    }
    return INFINITY;
}

double outlier_fence(double *values, size_t count, double unit) {
    if (count < FENCE_VALUES_MIN) {
        return INFINITY;
    }
    /* Among few values, up to a quarter may be outliers. */
    const size_t few = count / 4 < 10 ? count / 4 : 10;
    const size_t upper_rank = count / 20 > few ? count / 20 : few;
    const size_t lower_rank = 5 * upper_rank < 3 * count / 4 ? 5 * upper_rank : 3 * count / 4;
    const double upper = fmax(ranked_value(values, count, upper_rank), unit);
    const double lower = fmax(ranked_value(values, count, lower_rank), unit);
    const double slope = log(upper / lower) / log((double)lower_rank / (double)upper_rank);
    const double expected_most = upper * pow((double)upper_rank, slope);
    return fmin(fmax(2 * expected_most, well_above(upper, unit)),
                lowest_gap(values, count, upper_rank, unit));
}

double share_lower_bound(size_t successes, size_t trials) {
    const double z = 1.645;
    const double n = (double)trials;
    const double share = (double)successes / n;
    const double spread = z * sqrt(share * (1 - share) / n + z * z / (4 * n * n));
    return fmax((share + z * z / (2 * n) - spread) / (1 + z * z / n), 0);
}
