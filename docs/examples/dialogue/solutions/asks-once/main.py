age = input("Age: ")
if age.isdecimal():
    print(f"Next year: {int(age) + 1}.")
