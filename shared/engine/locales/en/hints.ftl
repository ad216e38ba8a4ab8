label-input = Input:
empty-line = (an empty line)
line-ends-differ = Only the line ends differ: one text has Windows line ends (CRLF, or `\r\n`) where the other has `\n`.
api-request-headers = Headers of the request:
api-request-body = Body of the request:

hint = **Hint:** { $text }
hint-remove-package = The line { $line } in { $file } puts the class { $class } in a package, and the tests look for it outside any package. Editors often add that line by themselves. Remove it from each of your files, and submit again.
hint-add-package = The tests look for the class { $class } in a package that it is not in. Make { $line } the first line of { $file }, in place of any other package line.
hint-rename-class = Java needs a public class to have the same name as its file, with the same capital letters, but { $file } has the public class { $class }. Rename the class to { $name }.
hint-rename-file = Java needs a public class to have the same name as its file, with the same capital letters, but { $file } has the public class { $class }. Rename the file to { $name }, or give the class the name of the file.
hint-class-file = Java looks for the class { $class } in a file named { $name }, with the same capital letters, but yours is in { $file }. Rename the file.
hint-main-class = The tests start a class named { $class }, and your `main` method is in a class with another name, in { $file }. Name that class { $class }, with the same capital letters, and its file { $name }.
hint-input-at-import = { $file } calls `input()` as soon as it is imported, because importing a file runs all of its code that is outside functions. Move the code that asks for input under `if __name__ == "__main__":`, so that it runs only when you start that file yourself.
hint-input-ran-out = Your program tried to read more input than it was given. Nobody types while it is graded, so read only what the assignment describes, and do not wait for a last key press or ask whether to go again.
hint-one-scanner = Also create only one `Scanner` on `System.in`, and do not close it early: the first one takes all of the input.
hint-line-ends = { $file } has Windows line ends (CRLF). Your work runs on Linux, where the extra carriage return counts as part of each line. Save the file with LF line ends: most editors have that choice in their status bar.
hint-near-miss = There is no file { $wanted }, but you submitted { $found }.
hint-name-case = Capital and small letters count as different here, even if they do not on your computer. Spell the name exactly the same everywhere.
hint-name-folder = The folder is part of the name, so the file has to be exactly where it is looked for.
hint-name-added-extension = The name has an extra ending, which an editor may have added and your computer may hide. Show file name extensions, and remove it.
hint-name-extension = The ending of the name is different. Save your work as the right kind of file, with exactly that name.
hint-name-other = If that is the file you meant, make the names match exactly and submit again.
hint-cell-failed = Cell { $cell } of { $file } failed with { $reason }, so the rest of that cell did not run. Restart the kernel and run all cells to see it.
