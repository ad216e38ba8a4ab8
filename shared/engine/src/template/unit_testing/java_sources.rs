//! Chooses which of the student's Java files are compiled with the assignment's tests.
//!
//! A file that uses a test library may be the student's own test, which must not break the build,
//! or it may be the work itself. So it is compiled only if the code that is compiled names it.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::time::Instant;

use tree_sitter::Node;

use crate::input::files::{File, file_name};
use crate::input::language::Language;
use crate::syntax::{self, Source, Unparsed, nodes};
use crate::verdict::Failure;

/// A student's class in one of these packages could stand in for a library's, or for the runner.
const RESERVED_PACKAGES: [&str; 4] = ["org.junit", "org.opentest4j", "org.assertj", "gradefleet"];
const TEST_LIBRARIES: [&str; 6] =
    ["org.junit", "junit", "org.testng", "org.hamcrest", "org.mockito", "org.assertj"];

pub struct Sources {
    pub tests: Vec<JavaFile>,
    pub students: Vec<JavaFile>,
}

#[derive(Default)]
pub struct JavaFile {
    pub path: String,
    pub package: String,
    /// The names of its top-level types.
    pub types: Vec<String>,
    pub imports: Vec<Import>,
    /// Its identifiers, and the words of its strings, which reflection may take for classes.
    pub words: HashSet<String>,
    annotations: HashSet<String>,
    declares_an_annotation: bool,
    text: String,
}

pub struct Import {
    /// The dotted name, without any `.*`.
    pub name: String,
    is_wildcard: bool,
    line: u64,
    bytes: Range<usize>,
}

impl Sources {
    /// Chooses the files to compile. `printed` holds the name and the content of each source in the
    /// sandbox, separated by NULs. This blocks the thread while it parses.
    pub fn choose(test_files: &[File], printed: &[u8]) -> Result<Self, Failure> {
        let deadline = Instant::now() + syntax::TIME_BUDGET;
        let test_files = test_files.iter().filter(|file| Language::Java.is_source(&file.name));
        let tests = test_files.map(|file| JavaFile::parse(&file.name, &file.content, deadline));
        let tests: Vec<_> = tests.collect::<Result<_, _>>()?;
        let of_tests = HashSet::<_>::from_iter(tests.iter().flat_map(JavaFile::full_names));
        let annotations = HashSet::<_>::from_iter(tests.iter().flat_map(|test| &test.annotations));

        let (mut students, mut optional) = (Vec::new(), Vec::new());
        for pair in Vec::from_iter(printed.split(|&byte| byte == 0)).chunks_exact(2) {
            let path = String::from_utf8_lossy(pair[0]);
            if path.contains('\n') || tests.iter().any(|test| test.path == path) {
                continue;
            }
            let file = JavaFile::parse(&path, pair[1], deadline)?;
            // A scratch class named `Test` would hide the annotation of that name.
            let hides_an_annotation = !file.declares_an_annotation
                && file.types.iter().any(|name| annotations.contains(name));
            let is_reserved =
                RESERVED_PACKAGES.iter().any(|package| is_within(&file.package, package));
            let is_ours = file.full_names().any(|name| of_tests.contains(&name));
            if hides_an_annotation || is_reserved || is_ours {
                continue;
            }
            if file.may_be_a_test() { &mut optional } else { &mut students }.push(file);
        }
        add_referenced_files(&tests, &mut students, optional);
        students.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(Self { tests, students })
    }

    pub fn all(&self) -> impl Iterator<Item = &JavaFile> {
        self.tests.iter().chain(&self.students)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.all().map(|file| file.path.as_str())
    }

    /// Returns the classes of the assignment's test files. Only their cases count.
    pub fn test_classes(&self) -> impl Iterator<Item = String> {
        self.tests.iter().flat_map(JavaFile::full_names)
    }
}

/// Moves to `chosen` the optional files that the tests or the chosen files name, however indirectly.
fn add_referenced_files(tests: &[JavaFile], chosen: &mut Vec<JavaFile>, optional: Vec<JavaFile>) {
    let declared = HashSet::<_>::from_iter(chosen.iter().flat_map(JavaFile::full_names));
    let mut by_name = HashMap::<String, Vec<usize>>::new();
    for (index, file) in optional.iter().enumerate() {
        if !file.full_names().any(|name| declared.contains(&name)) {
            file.types.iter().for_each(|name| by_name.entry(name.clone()).or_default().push(index));
        }
    }
    // The student's own test often has the name of the assignment's, in another package.
    tests.iter().flat_map(|test| &test.types).for_each(|name| drop(by_name.remove(name)));
    let mut named = HashSet::new();
    let mut unread = Vec::from_iter(tests.iter().chain(chosen.iter()));
    while let Some(file) = unread.pop() {
        let found = file.words.iter().filter_map(|word| by_name.remove(word)).flatten();
        unread.extend(found.filter(|&index| named.insert(index)).map(|index| &optional[index]));
    }
    let numbered = optional.into_iter().enumerate();
    chosen.extend(numbered.filter(|(index, _)| named.contains(index)).map(|(_, file)| file));
}

impl JavaFile {
    fn parse(path: &str, content: &[u8], deadline: Instant) -> Result<Self, Failure> {
        let mut file = Self { path: path.to_owned(), ..Self::default() };
        match Source::parse(Language::Java, content, deadline) {
            Ok(source) => file.read(&source),
            Err(Unparsed::OutOfTime) => return Err(Failure::not_parsed_in_time(path)),
            Err(_) => {}
        }
        // A file that is too broken to show its class still has that class's name.
        if file.types.is_empty() {
            file.types.push(file_name(path).trim_end_matches(".java").to_owned());
        }
        Ok(file)
    }

    fn read(&mut self, source: &Source) {
        let dotted = |node: Node| {
            let identifiers = nodes::walk(node).filter(|child| child.kind() == "identifier");
            Vec::from_iter(identifiers.map(|child| source.text_of(child))).join(".")
        };
        let name_of = |node: Node| node.child_by_field_name("name").map(dotted);
        for node in nodes::parts(source.root()) {
            match node.kind() {
                "package_declaration" => {
                    self.package = nodes::parts(node).pop().map(dotted).unwrap_or_default();
                }
                "import_declaration" => self.imports.push(Import {
                    name: dotted(node),
                    is_wildcard: nodes::parts(node).iter().any(|part| part.kind() == "asterisk"),
                    line: nodes::first_line(node),
                    bytes: node.byte_range(),
                }),
                "class_declaration"
                | "interface_declaration"
                | "enum_declaration"
                | "record_declaration" => self.types.extend(name_of(node)),
                "annotation_type_declaration" => {
                    self.declares_an_annotation = true;
                    self.types.extend(name_of(node));
                }
                _ => {}
            }
        }
        for node in nodes::walk(source.root()) {
            match node.kind() {
                "identifier" | "type_identifier" | "string_fragment" => {
                    let words = source.text_of(node).split(['.', '$', ' ']);
                    self.words.extend(words.map(str::to_owned));
                }
                "annotation" | "marker_annotation" => self.annotations.extend(name_of(node)),
                _ => {}
            }
        }
        self.text = source.text().to_owned();
    }

    fn full_names(&self) -> impl Iterator<Item = String> {
        let dot = if self.package.is_empty() { "" } else { "." };
        self.types.iter().map(move |name| format!("{}{dot}{name}", self.package))
    }

    /// Returns true if this file's code can use the class by its simple name.
    pub fn can_see(&self, package: &str, class: &str) -> bool {
        match self.package_of_import(class) {
            Some(imported) => imported == package,
            None => {
                self.package == package
                    || self.wildcards().any(|package_name| package_name == package)
            }
        }
    }

    /// Returns the package in which this file's code most likely expects the class.
    pub fn package_for(&self, class: &str) -> &str {
        let imported = self.package_of_import(class).or_else(|| self.wildcards().next());
        imported.unwrap_or(&self.package)
    }

    fn package_of_import(&self, class: &str) -> Option<&str> {
        let mut single = self.imports.iter().filter(|import| !import.is_wildcard);
        single.find_map(|import| import.name.strip_suffix(class)?.strip_suffix('.'))
    }

    /// Returns the packages that this file imports whole, apart from those of libraries.
    pub fn wildcards(&self) -> impl Iterator<Item = &str> {
        let is_package =
            |name: &str| !name.contains(char::is_uppercase) && !name.starts_with("java");
        let own = self
            .imports
            .iter()
            .filter(|import| import.is_wildcard && !import.is_of_a_test_library());
        own.map(|import| import.name.as_str()).filter(move |name| is_package(name))
    }

    fn may_be_a_test(&self) -> bool {
        self.text.contains("org.junit")
            || self.imports.iter().any(Import::is_of_a_test_library)
            || self.annotations.iter().any(|name| name.ends_with("Test"))
    }

    /// Returns the file's text without the imports of test libraries that the compiler found errors
    /// in, or `None` if there are none.
    pub fn without_imports_named_in(&self, errors: &str) -> Option<String> {
        let is_named = |import: &&Import| {
            import.is_of_a_test_library()
                && errors.contains(&format!("./{}:{}: error", self.path, import.line))
        };
        let named = Vec::from_iter(self.imports.iter().filter(is_named));
        let mut text = named.first().map(|_| self.text.clone())?;
        named.iter().rev().for_each(|import| text.replace_range(import.bytes.clone(), ""));
        Some(text)
    }
}

impl Import {
    fn is_of_a_test_library(&self) -> bool {
        TEST_LIBRARIES.iter().any(|library| is_within(&self.name, library))
    }
}

fn is_within(name: &str, package: &str) -> bool {
    name.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
