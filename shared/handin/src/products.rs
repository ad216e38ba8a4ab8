//! Recognises the files that a compiler wrote, by their first bytes. They are left out, since
//! `make` would take one for up to date, though it is stale or was built for another machine.

use std::collections::HashSet;

use gradefleet_engine::language::Language;

use crate::files::Files;
use crate::layout::Layout;
use crate::mentions::Mentions;
use crate::paths::{extension, file_name, is_build_file, is_source, stem};

/// This many bytes are enough to recognise a product.
pub const HEAD_BYTES: u64 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    Program,
    /// An object file or a library.
    Linkable,
    JavaClass,
    /// Most jars are libraries, so one stays unless the work builds it.
    Jar,
    PythonBytecode,
    /// Nobody hands in one of these on purpose: a precompiled header, debugging data and the like.
    Byproduct,
}

impl Product {
    pub fn recognise(name: &str, head: &[u8]) -> Option<Self> {
        let ending = extension(name);
        let is_binary = head.contains(&0);
        let is_linkable = ["o", "obj", "a", "lib", "so", "dylib", "dll"].contains(&&*ending)
            || file_name(name).contains(".so.");
        let machine_code = if is_linkable { Self::Linkable } else { Self::Program };
        let starts = |marks: &[&str]| marks.iter().any(|mark| head.starts_with(mark.as_bytes()));
        let first_word = head.split(u8::is_ascii_whitespace).next().unwrap_or_default();
        match (head, &*ending) {
            _ if is_source(name) => None,
            ([0xca, 0xfe, 0xba, 0xbe, ..], "class") => Some(Self::JavaClass),
            ([b'P', b'K', ..], "jar") => Some(Self::Jar),
            // These are ELF, and Mach-O for one processor or for several.
            ([0x7f, b'E', b'L', b'F', ..], _)
            | ([0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xfe, 0xed, 0xfa, 0xce | 0xcf, ..], _)
            | ([0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 1..=9, ..], _) => Some(machine_code),
            // Windows's mark is so short that the name has to agree.
            ([b'M', b'Z', ..], "exe" | "dll" | "out" | "") if is_binary => Some(machine_code),
            // An object file of Windows or LLVM has no common mark, but `.obj` can also be a 3D model.
            (_, "o")
            | ([0x4c, 0x01, ..] | [0x64, 0x86 | 0xaa, ..] | [0, 0, 0xff, 0xff, ..], "obj")
                if is_binary =>
            {
                Some(Self::Linkable)
            }
            (_, "a" | "lib") if starts(&["!<arch>\n", "!<thin>\n"]) => Some(Self::Linkable),
            ([_, _, b'\r', b'\n', ..], "pyc" | "pyo") => Some(Self::PythonBytecode),
            (_, "gch" | "pch" | "pdb" | "idb" | "ilk" | "gcno" | "gcda") if is_binary => {
                Some(Self::Byproduct)
            }
            // A list of dependencies for `make` names the headers of the student's own machine.
            (_, "d") if first_word.ends_with(b".o:") || first_word.ends_with(b".o") => {
                Some(Self::Byproduct)
            }
            _ if starts(&["# CMAKE generated file: DO NOT EDIT!"]) => Some(Self::Byproduct),
            _ => None,
        }
    }
}

/// What the work's source and build files say about its compiled files.
pub struct BuildEvidence<'a> {
    layout: &'a Layout<'a>,
    /// The words of the source and of the build files.
    words: &'a Mentions,
    build_words: Mentions,
    /// The names of the source files, without their extensions.
    stems: HashSet<String>,
    /// The types that Java source declares, and the files that a build file makes.
    made: HashSet<String>,
    has_c: bool,
}

impl<'a> BuildEvidence<'a> {
    pub fn of(files: &Files, words: &'a Mentions, layout: &'a Layout) -> Self {
        let (build_words, stems, made) = Default::default();
        let mut sources = Self { layout, words, build_words, stems, made, has_c: false };
        for (name, content) in &files.by_name {
            // These are assembly, and the input of parser generators.
            let is_like_c = ["s", "asm", "l", "y"].contains(&&*extension(name));
            let is_c = Language::C.is_source(name) || Language::Cpp.is_source(name) || is_like_c;
            sources.has_c |= is_c;
            if is_c || Language::Python.is_source(name) {
                sources.stems.insert(stem(name).to_owned());
            }
            let introducers: &[&str] = if Language::Java.is_source(name) {
                &["class", "interface", "@interface", "enum", "record"]
            } else if is_build_file(name) {
                &["-o", "rcs"]
            } else {
                continue;
            };
            let text = String::from_utf8_lossy(content);
            let words = Vec::from_iter(
                text.split(|letter: char| letter.is_whitespace() || "{(<;".contains(letter)),
            );
            let words = Vec::from_iter(words.into_iter().filter(|word| !word.is_empty()));
            let introduced = words.windows(2).filter(|pair| introducers.contains(&pair[0]));
            sources.made.extend(introduced.map(|pair| file_name(pair[1]).to_owned()));
            if is_build_file(name) {
                let targets = text.lines().filter_map(|line| line.split_once(':'));
                let targets = targets.flat_map(|(targets, _)| targets.split_whitespace());
                sources.made.extend(targets.map(|target| file_name(target).to_owned()));
                sources.build_words.add(&text);
            }
        }
        sources
    }

    /// A course may hand out a compiled file for the work to use. Such a file stays, since there
    /// is no source that it could be built from or be out of step with.
    pub fn need(&self, path: &str, product: Product) -> bool {
        let Self { layout, words, build_words, stems, made, has_c } = self;
        let (name, stem) = (file_name(path), stem(path));
        let is_named = layout.names(path) || words.has_name(name);
        let is_needed = match product {
            Product::Program => {
                let is_built = stems.contains(stem) && *has_c
                    || build_words.has_name(name)
                    || layout.builds(path) && (*has_c || layout.has_setup_commands())
                    || layout.has_command_word(path.split('/').next().unwrap_or_default())
                        && path.contains('/')
                        && *has_c
                        && extension(path).is_empty();
                // Any word of a comment could be the name of a program without an extension.
                let is_data = name.contains('.') && words.has_name(name) && name != "a.out"
                    || path.contains('/') && words.has_path(path);
                (layout.names(path) || is_data) && !is_built && !(name == "a.out" && *has_c)
            }
            Product::Linkable => {
                let library = stem.strip_prefix("lib").unwrap_or(stem);
                let flag = format!("-l{library}");
                let is_built = *has_c && (stems.contains(stem) || stems.contains(library))
                    || made.contains(name)
                    || layout.builds(path) && *has_c;
                (is_named || words.has_name(&flag) || layout.has_word(&flag)) && !is_built
            }
            Product::JavaClass => {
                let class = stem.split('$').next().unwrap_or(stem);
                (is_named || words.has_name(class)) && !made.contains(class)
            }
            Product::Jar => !made.contains(name),
            Product::PythonBytecode => layout.names(path) && !stems.contains(stem),
            Product::Byproduct => false,
        };
        is_needed || layout.requires(path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_known_by_its_content_and_data_is_not_taken_for_one() {
        for (name, head, expected) in [
            ("sum", &b"\x7fELF\x02\x01\x01\0"[..], Some(Product::Program)),
            ("sum", b"\xca\xfe\xba\xbe\0\0\0\x02", Some(Product::Program)),
            ("sum.exe", b"MZ\x90\0", Some(Product::Program)),
            ("libsum.so.1", b"\x7fELF\x02\x01\x01\0", Some(Product::Linkable)),
            ("sum.obj", b"\x64\x86\x06\0", Some(Product::Linkable)),
            ("Sum.class", b"\xca\xfe\xba\xbe\0\0\0\x3d", Some(Product::JavaClass)),
            ("sum.pyc", b"\xa7\x0d\r\n\0", Some(Product::PythonBytecode)),
            ("sum.d", b"obj/sum.o: sum.c /Library/stdio.h", Some(Product::Byproduct)),
            ("sum.h.gch", b"gpch+014\0", Some(Product::Byproduct)),
            ("teapot.obj", b"v 0.0 1.0 0.5\n", None),
            ("protein.pdb", b"HEADER    HYDROLASE", None),
            ("countries", b"MZ,Mozambique\n", None),
            ("first.class", b"Student A\n", None),
            ("expected.out", b"3\n", None),
        ] {
            assert_eq!(Product::recognise(name, head), expected, "{name}");
        }
    }
}
