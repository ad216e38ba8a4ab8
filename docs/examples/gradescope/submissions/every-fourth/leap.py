print(int(input()) % 4 == 0)
