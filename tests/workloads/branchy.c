/* The program whose branches the tests trace. Most of its time is in hot(). */
#define APART __attribute__((noinline))

unsigned often(unsigned value), seldom(unsigned value), hot(unsigned rounds), cold(unsigned value);

APART unsigned often(unsigned value) {
    return value * 3 + 1;
}

APART unsigned seldom(unsigned value) {
    return value ^ 0x55;
}

static unsigned (*volatile helpers[])(unsigned) = {often, often, often, seldom};

APART unsigned hot(unsigned rounds) {
    unsigned state = 1;
    for (unsigned i = 0; i < rounds; i++) {
        state = helpers[i % 4](state); /* the indirect call */
        if (i % 3 == 0)
            state += cold(state);
    }
    return state;
}

APART unsigned cold(unsigned value) {
    return value / 7;
}

int main(int argc, char **argv) {
    (void)argv;
    return hot(399 + (unsigned)argc) == 0;
}
