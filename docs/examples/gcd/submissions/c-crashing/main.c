#include <stdio.h>

/* With b at zero this never reaches its base case, and the stack overflows. */
long gcd(long a, long b) {
    if (a == b) return a;
    return a > b ? gcd(a - b, b) : gcd(a, b - a);
}

int main(void) {
    long a, b;
    if (scanf("%ld %ld", &a, &b) == 2) printf("%ld\n", gcd(a, b));
}
