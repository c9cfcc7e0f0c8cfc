/* Seeded random numbers for the programs that draw their calls. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Dice (SplitMix64). Ranks that start from the same state and ask the same questions get the same answers. */
typedef uint64_t dice;

static inline uint64_t blend(uint64_t a, uint64_t b) {
    uint64_t x = a + (b + 1) * 0x9E3779B97F4A7C15u;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9u;
    x = (x ^ x >> 27) * 0x94D049BB133111EBu;
    return x ^ x >> 31;
}

static inline int roll(dice *d, int sides) { return (blend(*d += 0x9E3779B97F4A7C15u, 0) >> 32) * sides >> 32; }
static inline bool one_in(dice *d, int n) { return roll(d, n) == 0; }

static inline int roll_divisor(dice *d, int number) {
    int divisor;
    do divisor = 1 + roll(d, number);
    while (number % divisor);
    return divisor;
}

static inline void shuffle(dice *d, int *order, int length) {
    for (int i = 0; i < length; i++) {
        int other = roll(d, i + 1);
        if (other != i) order[i] = order[other];
        order[other] = i;
    }
}
