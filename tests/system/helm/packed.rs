//! Tests the chart that a release packs, for which a script answers in place of a registry.

use gradefleet_engine::language::Languages;
use gradefleet_engine::platform::TOOLCHAINS;
use gradefleet_fleet::settings::Settings;
use tokio::process::Command;

use super::{RELEASE, Rendered, text};
use crate::probes::deploy::{in_checkout, printed, tool};
use crate::probes::local::TestDir;

#[tokio::test]
async fn it_pins_an_image_for_each_language_and_tool_in_settings_that_the_services_take() {
    let dir = TestDir::empty();
    let digest = format!("sha256:{}", "7".repeat(64));
    dir.write("docker", format!("#!/bin/sh\necho {digest}\n"));
    dir.shell("chmod +x docker");
    let mut publish = Command::new(in_checkout("deploy/scripts/publish"));
    publish.args(["registry.example.org/grading", "chart"]).env("DIST", dir.0.path());
    publish.env("PATH", format!("{}:{}", dir.0.path().display(), std::env::var("PATH").unwrap()));
    let chart = printed(&mut publish).await;

    let manifests = printed(tool("helm").args(["template", RELEASE, chart.trim()])).await;
    let rendered = Rendered(serde_saphyr::from_multiple(&manifests).unwrap());
    let files = rendered.settings()["data"].as_object().unwrap();
    dir.write("settings.toml", text(files.values().next().unwrap()));
    let pins = Settings::load(Some(&dir.0.path().join("settings.toml"))).unwrap().sandbox.images;

    let languages = Languages::shipped().all().iter().map(|language| language.name());
    for name in languages.chain(TOOLCHAINS) {
        let (_, image) = pins.iter().find(|(key, _)| key.name() == name).expect(name);
        let name = if name == "c" { "cpp" } else { name };
        assert_eq!(*image, format!("registry.example.org/grading/sandbox-{name}@{digest}"));
    }
}
