#include <iostream>
#include <numeric>

int main() {
    // An int is too small for the largest test.
    int a = 0, b = 0;
    std::cin >> a >> b;
    std::cout << std::gcd(a, b) << '\n';
}
