//! Tests which Java files are compiled, and what a student is told of a class that the tests cannot
//! see.

use super::super::hints::for_java;
use super::super::java_sources::Sources;
use crate::input::files::File;
use crate::text::locale::Locale;

fn choose(test: &str, files: &[(&str, &str)]) -> Sources {
    let printed = String::from_iter(files.iter().map(|(name, text)| format!("{name}\0{text}\0")));
    Sources::choose(&[File::new("t/CalcTest.java", test.to_owned())], printed.as_bytes()).unwrap()
}

#[test]
fn a_file_that_uses_junit_is_compiled_only_if_compiled_code_names_it() {
    let test = r#"class CalcTest { @Test void a() { Calc.go(); Class.forName("lab.Found"); } }"#;
    let sources = choose(
        test,
        &[
            ("Calc.java", "import org.junit.Test; class Calc { Helper h; /* See OwnTest. */ }"),
            ("Helper.java", "// Not org.junit.\nclass Helper {}"),
            ("Found.java", "package lab; import org.junit.jupiter.api.*; class Found {}"),
            ("Unused.java", "class Unused {}"),
            ("OwnTest.java", "import org.junit.jupiter.api.*; it does not compile"),
            ("NoImport.java", "class NoImport { @Test void a() {} }"),
            ("CalcTest.java", "class CalcTest {}"),
            ("lab/CalcTest.java", "package lab; class CalcTest { @Test void a() {} }"),
            ("Test.java", "class Test { public static void main(String[] a) {} }"),
            ("Fake.java", "package org.junit.jupiter.api; class Calc {}"),
        ],
    );
    let expected = ["t/CalcTest.java", "Calc.java", "Found.java", "Helper.java", "Unused.java"];
    assert_eq!(Vec::from_iter(sources.paths()), expected);
}

#[test]
fn a_class_that_the_tests_cannot_see_is_explained_by_its_package_or_its_name() {
    let unknown = "t/CalcTest.java:1: error: cannot find symbol\n  symbol:   variable Calc\n";
    let no_package = "t/CalcTest.java:1: error: package lab does not exist\nimport lab.Calc;\n";
    let misnamed =
        format!("Calc.java:1: error: class Sums is public, should be declared\n{unknown}");
    for (head, student, errors, expected) in [
        ("", "package mine; class Calc {}", unknown, "The line `package mine;` in `Calc.java`"),
        ("package lab;", "class Calc {}", unknown, "Make `package lab;`"),
        ("package lab;", "package mine; class Calc {}", unknown, "Make `package lab;`"),
        ("import lab.*; import java.util.*;", "class Calc {}", no_package, "Make `package lab;`"),
        ("import lab.Calc;", "class Calc {}", no_package, "Make `package lab;`"),
        ("", "public class Sums {}", &misnamed, "Rename the class to `Calc`"),
        ("", "class calc {}", unknown, "Your classes are: `calc`."),
    ] {
        let sources =
            choose(&format!("{head} class CalcTest {{ Calc c; }}"), &[("Calc.java", student)]);
        let hints = for_java(&sources, errors, Locale::En);
        assert!(hints.len() == 1 && hints[0].contains(expected), "{head} {student}: {hints:?}");
    }
}
