file-not-loaded = The tests in { $name } could not start, because importing your code failed.
stop-timeout = Timeout. It took more than { $seconds } s. Look for a loop that never ends.
stop-stuck = It waited for something that never happened, such as a promise that is never resolved.
stop-output = It printed too much. Look for a loop that never ends.
stop-exit = The whole program was ended here, as by a call to `exit`. Return a value or raise an error instead.
hint-input-in-case = Your code asks for input while a test calls it, and nobody types during a test. Take the values as parameters, and return the result.
hint-python-guard = The tests import your file, and that runs all of its code that is outside functions. Code there must not ask for input, exit or run for ever. Move it under `if __name__ == "__main__":`, so that it runs only when you start that file yourself.
hint-node-guard = The tests import your file, and that runs all of its code that is outside functions. Code there must not read input, exit or run for ever. Move it inside `if (require.main === module) {"{"} ... {"}"}`, or in an ES module to a file that the tests do not import.
hint-class-missing = The tests use a class named { $class }, and none of your files has one. The name must match exactly, with the same capital letters. Your classes are: { $found }.
file-not-compiled = The tests in { $name } could not start, because they do not compile with your code.
