#include <stdio.h>

int main(void) {
    long a, b;
    /* The semicolon is missing. */
    scanf("%ld %ld", &a, &b)
    printf("%ld\n", a);
}
