//! Tests hand-ins in archives of every kind, both sound and damaged.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;
use tar::{Builder, EntryType, Header};

use super::{CODE, assert_cases, assert_read, outcomes, requiring};
use crate::probes::local::zipped;

fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// Returns a header with any name and size, which the library's own checks would refuse.
fn header(name: &str, kind: EntryType, size: u64) -> Header {
    let mut header = Header::new_ustar();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header
}

fn tarred(entries: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    let mut builder = Builder::new(Vec::new());
    for &(name, kind, content) in entries {
        builder.append(&header(name, kind, content.len() as u64), content).unwrap();
    }
    builder.into_inner().unwrap()
}

#[tokio::test]
async fn a_tar_archive_is_opened_by_every_way_in_whatever_its_compression_and_name() {
    let dir = requiring(&["main.py"]);
    let long = "a".repeat(120);
    dir.write("work/lab/main.py", CODE);
    dir.write(&format!("work/lab/{long}.txt"), "");
    dir.write("work/lab/._main.py", "x");
    dir.shell(
        "mkdir class; cd work; ln lab/main.py lab/a.py; ln -s /etc/passwd lab/link.txt
        tar cf ../class/plain.tar --sort=name lab; tar czf ../class/gzip.tar.gz ./lab
        tar cjf ../class/bzip.tar.bz2 -C lab .; tar cJf ../class/xz.txz --format=pax lab
        cp ../class/gzip.tar.gz ../class/misnamed.zip; cp ../class/plain.tar ../class/unzipped.tgz
        mkdir ../class/bare; cp ../class/gzip.tar.gz ../class/bare/lab1
        (cat ../class/gzip.tar.gz; head -c 999 /dev/zero) > ../class/padded.tgz",
    );
    let plain = std::fs::read(dir.0.path().join("class/plain.tar")).unwrap();
    let frames = plain.chunks(700).map(|part| compress_to_vec(part, CompressionLevel::Fastest));
    dir.write("class/zstd.tar.zst", Vec::from_iter(frames).concat());
    dir.write("class/members.tar.gz", Vec::from_iter(plain.chunks(700).map(gzipped)).concat());
    dir.zip("class/nested.zip", &[("upload/lab.tar-1.gz", &gzipped(&plain))]);
    dir.shell("tar czf class.tar.gz class");

    let files = format!("a.py {long}.txt main.py");
    let names = [
        "plain", "gzip", "bzip", "xz", "misnamed", "unzipped", "bare", "padded", "zstd", "members",
        "nested",
    ];
    let in_folder = assert_read(&dir, &names.map(|name| (name, files.as_str()))).await;
    let in_archive = dir.grade(&[".", "--json", "--class", "class.tar.gz"], &[]).await;
    assert_eq!(outcomes(&in_archive), outcomes(&in_folder));
    let alone = dir.grade(&[".", "--json", "class/plain.tar", "class/bare"], &[]).await;
    alone.assert(0, &["plain.tar: Left out, as links: lab/link.txt."]);
    for result in alone.results() {
        assert_eq!(result["submission_files"]["main.py"], "print(1)\n");
    }
}

#[tokio::test]
async fn an_unsound_archive_gets_a_reason_and_no_score() {
    use EntryType::{Regular, Symlink, XGlobalHeader, XHeader};
    let dir = requiring(&["main.py"]);
    let whole = tarred(&[("main.py", Regular, CODE), ("b.py", Regular, &[b'#'; 2000])]);
    let mut flipped = gzipped(&whole);
    let checksum = flipped.len() - 6;
    flipped[checksum] ^= 1;
    let endless_header = [header("x", XHeader, 1 << 40).as_bytes(), &[0; 9 << 20][..]].concat();
    let cases = [
        (
            "git.tar",
            tarred(&[("pax_global_header", XGlobalHeader, b"6 a=b\n"), ("main.py", Regular, CODE)]),
            "main.py",
        ),
        ("absolute.tar", tarred(&[("/home/a/lab/main.py", Regular, CODE)]), "main.py"),
        ("empty.tar", tarred(&[]), "no score: empty.tar holds no file"),
        ("nothing.zip", zipped(&[]), "no score: nothing.zip holds no file"),
        ("between.tar", whole[..1024].to_vec(), "no score: cut short"),
        ("within.tar", whole[..2000].to_vec(), "no score: cut short"),
        ("half.tgz", gzipped(&whole)[..60].to_vec(), "no score: half.tgz: it is "),
        ("flipped.tgz", flipped, "no score: it is damaged"),
        (
            "claims.tar",
            header("main.py", Regular, 1 << 40).as_bytes().to_vec(),
            "no score: more than 1 GiB",
        ),
        ("header.tgz", gzipped(&endless_header), "no score: a header is too large"),
        (
            "large.tgz",
            gzipped(&tarred(&[("main.py", Regular, &vec![0; 16 << 20])])),
            "no score: 15 MiB",
        ),
        (
            "up.tar",
            tarred(&[("main.py", Regular, CODE), ("../x", Regular, b"")]),
            "no score: leaves the working",
        ),
        (
            "link.tar",
            tarred(&[("main.py", Symlink, b""), ("a.txt", Regular, b"")]),
            "no score: only a link",
        ),
        (
            "seven.7z",
            b"7z\xbc\xaf\x27\x1c".to_vec(),
            "no score: seven.7z is not a zip or a tar archive",
        ),
        (
            "disguised.zip",
            b"Rar!\x1a\x07\x01\0".to_vec(),
            "no score: is not a zip or a tar archive",
        ),
    ];
    cases.iter().for_each(|(name, content, _)| dir.write(&format!("class/{name}"), content));
    let expected = cases.each_ref().map(|(name, _, it)| (name.split('.').next().unwrap(), *it));
    assert_read(&dir, &expected).await;
}

#[tokio::test]
async fn an_archive_stays_whole_if_it_is_data_and_two_versions_get_no_score() {
    let dir = requiring(&["main.py"]);
    let (work, other) = (zipped(&[("lab/main.py", CODE)]), zipped(&[("main.py", b"print(2)")]));
    let data = zipped(&[("table.csv", b"1")]);
    let reads_table = zipped(&[("main.py", b"open('table.csv')")]);
    assert_cases(
        &dir,
        &[
            ("backup", &[("main.py", CODE), ("old.zip", &other)], "main.py old.zip"),
            ("data", &[("lab.zip", &work), ("data.zip", &data)], "data.zip main.py"),
            (
                "unpacked",
                &[("lab.zip", &reads_table), ("data.zip", &data)],
                "data.zip main.py table.csv",
            ),
            (
                "words",
                &[("lab.zip", &work), ("words.txt.gz", &gzipped(b"a"))],
                "main.py words.txt.gz",
            ),
            ("twice", &[("lab.zip", &work), ("lab/main.py", CODE)], "main.py"),
            (
                "two",
                &[("a.zip", &work), ("b.zip", &other)],
                "no score: not clear which holds the work",
            ),
            (
                "starter",
                &[("starter/main.py", CODE), ("b.zip", &other)],
                "no score: not clear which",
            ),
            ("shortcut", &[("repository.url", b"[InternetShortcut]")], "no score: only a link"),
        ],
    )
    .await;

    let dir = requiring(&["site.zip"]);
    dir.write("site.zip", &work);
    dir.zip("outer.zip", &[("lab/site-1.zip", &work)]);
    for result in dir.grade(&[".", "--json", "site.zip", "outer.zip"], &[]).await.results() {
        assert_eq!(result["base64_files"], json!(["site.zip"]));
    }
}
