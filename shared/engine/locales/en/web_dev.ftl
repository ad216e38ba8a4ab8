web-sought = Looked for { $sought }.
web-sought-in = Looked in { $file } for { $sought }.
web-needed = Found: { $found }. Needed: { $needed }.
web-allowed = Found: { $found }. Allowed: { $allowed }.
web-line = Line { $line }
web-file-line = { $file }, line { $line }

web-unchecked = This test looks for { $sought }.
web-file-missing = The file { $file } was not submitted. Names must match exactly, with their folders and letter case.
web-kind-missing = No submitted file has a name that ends in { $endings }.
web-no-files = No file was submitted.
web-too-large = { $file } could not be checked, because it has more than { $megabytes } MiB of code. Keep libraries and images in files of their own.
web-too-deep = { $file } could not be checked, because its code nests more than { $limit } levels deep.

web-empty-page = The file is empty.
web-no-html = The page has no `<html>` tag.
web-no-head = The page has no `<head>` tag.
web-no-head-in-html = There is no `<head>` directly inside `<html>`.
web-no-body-in-html = There is no `<body>` directly inside `<html>`. An unclosed tag before it can cause this.
web-no-array = No variable is declared with an array as its value.
web-no-page = The page { $html_file } is missing or empty.
web-no-page-or-stylesheet = Both { $html_file } and { $css_file } are missing or empty.
web-classes-without-stylesheet = The page uses classes, but the stylesheet { $css_file } is missing or empty.

web-has-tag = elements named { $tag }
web-has-tag-advice = Add the missing elements. Those in comments, or created by a script, do not count.
web-has-forbidden-tag = forbidden elements named { $tag }
web-has-forbidden-tag-advice = Remove these elements, or use others in their place.
web-has-attribute = elements with the attribute { $attribute }
web-has-attribute-advice = Write the attribute inside the start tag of each element that needs it.
web-check-attribute-and-value = { $tag } elements whose { $attribute } is { $value }
web-check-attribute-and-value-advice = Check the spelling of the element, the attribute and the value.
web-has-class = uses of classes that match { $class_names }
web-has-class-advice = Put the classes in `class` attributes, with spaces between them. Letter case matters.
web-check-head-details = { $detail_tag } elements inside the head
web-check-head-details-advice = Put the element between `<head>` and `</head>`.
web-check-tag-not-inside = { $child_tag } elements inside { $parent_tag } elements
web-check-tag-not-inside-advice = Move them out, or check that the outer element is closed where you meant it to be.
web-check-html-direct-children = elements other than `<head>` and `<body>` directly inside `<html>`
web-check-html-direct-children-advice = Give `<html>` a `<head>` and a `<body>`, and put everything else inside one of the two.
web-check-no-unclosed-tags = tags that are never closed
web-check-no-unclosed-tags-advice = Give each its end tag, as `</p>` closes `<p>`. Where elements of one name are nested, the missing end tag may belong to an inner one.
web-check-no-inline-styles = elements with a `style` attribute
web-check-no-inline-styles-advice = Move these styles to a stylesheet, and apply them with a class.
web-uses-semantic-tags = `article`, `section`, `nav`, `aside` or `figure` elements
web-uses-semantic-tags-advice = Use one of them where it describes a part of the page. `header`, `main` and `footer` do not count here.
web-check-headings-sequential = headings that skip a level
web-check-headings-sequential-advice = Go down one level at a time, as from `<h1>` to `<h2>`. Use CSS to change the size of a heading.
web-check-all-images-have-alt = images with text in `alt`
web-check-all-images-have-alt-advice = Give each image above an `alt` attribute that describes it. An empty one does not count.
web-check-css-linked = links to a stylesheet
web-check-css-linked-advice = Add a tag such as `<link rel="stylesheet" href="style.css">` to the head.
web-check-bootstrap-linked = `link` or `script` elements that load Bootstrap
web-check-bootstrap-linked-advice = Load Bootstrap from an address that has `bootstrap` in it.
web-check-bootstrap-usage = `link` or `script` elements that load Bootstrap
web-check-bootstrap-usage-advice = Bootstrap is not allowed here. Remove it and write your own styles.
web-check-internal-links = links to an `id` on the same page
web-check-internal-links-advice = A link such as `<a href="#news">` counts only if an element has `id="news"`, in the same letter case.
web-check-internal-links-to-article = links to the `id` of an `article` on the same page
web-check-internal-links-to-article-advice = A link such as `<a href="#news">` counts only if it leads to `<article id="news">`.
web-link-points-to-page-with-query-param = links to { $target_page } with a value for the query parameter { $query_param }
web-link-points-to-page-with-query-param-advice = Write the parameter and its value after the path, as in `page.html?name=value`. Links created by a script do not count.

web-css-uses-property = { $value_length ->
        [0] declarations of { $prop }
       *[other] declarations of { $prop } with { $value } in their value
    }
web-css-uses-property-advice = Set the property inside a rule, and check that the declaration before it ends in `;`.
web-has-style = declarations of { $style }
web-has-style-advice = Set this very property in more rules. One with a longer name does not count.
web-count-over-usage = uses of { $text }
web-count-over-usage-advice = Rewrite your rules so that they depend on it less.
web-check-id-selector-over-usage = ids in selectors
web-check-id-selector-over-usage-advice = Select by class instead: a class can be used again, and is easier to override.
web-uses-relative-units = declarations with a size in `em`, `rem`, `%`, `vh` or `vw`
web-uses-relative-units-advice = Give some sizes in one of these units, as in `font-size: 1.5rem`.
web-check-media-queries = media queries
web-check-media-queries-advice = Add a block such as `@media (max-width: 600px)` with rules for that kind of screen.
web-check-flexbox-usage = declarations that use flexbox
web-check-flexbox-usage-advice = Set `display: flex` on an element whose children you want to lay out.

web-js-uses-feature = uses of { $feature }
web-js-uses-feature-advice = Write it exactly so, with the same spaces and letter case. Code that is commented out does not count.
web-uses-forbidden-method = uses of the forbidden { $method }
web-uses-forbidden-method-advice = Solve the task without it.
web-count-global-vars = `var`, `let` and `const` statements at the top level
web-count-global-vars-advice = Declare variables inside the functions that use them.
web-js-uses-query-string-parsing = code that reads the query string
web-js-uses-query-string-parsing-advice = Read it with `new URLSearchParams(location.search)`, for example.
web-js-uses-dom-manipulation = uses of { $methods }
web-js-uses-dom-manipulation-advice = A name counts directly after a dot, as in `document.querySelector`, and not in comments or strings.
web-js-has-json-array-with-id = objects with the key { $required_key } in one array
web-js-has-json-array-with-id-advice = Declare a variable with an array, as in `const items = […]`, and write objects with this key in it.

web-check-project-structure = the file { $expected_structure }
web-check-project-structure-advice = Submit it under exactly this name, with its folders and letter case.
web-check-dir-exists = files in the folder { $dir_path }
web-check-dir-exists-advice = Check the name and letter case of the folder. An empty folder does not count.
web-has-no-js-framework = signs of React, Vue or Angular
web-has-no-js-framework-advice = Frameworks are not allowed here. Use plain JavaScript.
web-count-unused-css-classes = classes of { $css_file } that { $html_file } does not use
web-count-unused-css-classes-advice = Keep the page and its stylesheet in step: use each class in a `class` attribute, or remove its rules.
