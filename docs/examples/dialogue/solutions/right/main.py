while not (age := input("Your age? ")).isdecimal():
    print("Please type a number.")
print("Next year you will be", int(age) + 1)
