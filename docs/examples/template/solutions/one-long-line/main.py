name = input()
print(f"A greeting that goes on for rather too long, {name}")
