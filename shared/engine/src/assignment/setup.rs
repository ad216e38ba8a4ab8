//! `setup_config`: what is checked, copied in and run before the tests.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::json::{Field, Invalid, Kind, quote};
use crate::language::Language;
use crate::limits::{Ceilings, Limits, StatedLimits};
use crate::submission::inside_working_directory;

/// Linux passes no longer argument to the shell.
const MAX_COMMAND_BYTES: usize = 128 * 1024 - 1;

#[derive(Debug, Default)]
pub struct Setup {
    pub blocks: BTreeMap<Language, Block>,
    pub assets: Vec<Asset>,
    pub command_limits: Limits,
    pub(super) test_limits: StatedLimits,
}

#[derive(Debug, Default, PartialEq)]
pub struct Block {
    pub required_files: Vec<String>,
    pub commands: Vec<SetupCommand>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SetupCommand {
    pub name: Option<String>,
    pub line: String,
    /// Two commands are the same only if they were written the same.
    written: Value,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Asset {
    pub source: String,
    /// Always under `/tmp`.
    pub target: String,
    pub read_only: bool,
}

/// What a template adds to the setup of one language.
#[derive(Debug)]
pub struct Contribution {
    pub language: Language,
    pub required_files: &'static [&'static str],
    /// An optional name, and a command line.
    pub commands: &'static [(Option<&'static str>, &'static str)],
}

impl Setup {
    pub(super) fn read(field: Option<&Field>, ceilings: &Ceilings) -> Result<Self, Invalid> {
        let mut setup = Self::default();
        if let Some(config) = field.map(Field::object).transpose()? {
            for language in Language::ALL {
                let block = config.optional(language.name(), read_block)?;
                setup.blocks.extend(block.map(|block| (language, block)));
            }
            let global = config.optional("global", Field::object)?;
            let holder = global.as_ref().filter(|global| global.get("assets").is_some());
            setup.assets = holder.unwrap_or(&config).list("assets", read_asset)?;
            setup.test_limits = setup.test_limits.overridden_by(config.get("limits"), ceilings)?;
        }
        setup.command_limits = setup.test_limits.for_setup_commands(ceilings);
        Ok(setup)
    }

    pub(super) fn merge(&mut self, contributions: &[Contribution]) {
        fn append_new<T: PartialEq>(list: &mut Vec<T>, value: T) {
            if !list.contains(&value) {
                list.push(value);
            }
        }
        for contribution in contributions {
            let block = self.blocks.entry(contribution.language).or_default();
            for &name in contribution.required_files.iter().filter(|name| !name.is_empty()) {
                append_new(&mut block.required_files, name.to_owned());
            }
            for &(name, line) in contribution.commands.iter().filter(|(_, line)| !line.is_empty()) {
                let written = match name {
                    Some(name) => serde_json::json!({"name": name, "command": line}),
                    None => line.into(),
                };
                let (name, line) = (name.map(str::to_owned), line.to_owned());
                append_new(&mut block.commands, SetupCommand { name, line, written });
            }
        }
    }

    pub fn has_required_files(&self) -> bool {
        self.blocks.values().any(|block| !block.required_files.is_empty())
    }

    pub fn has_commands(&self) -> bool {
        self.blocks.values().any(|block| !block.commands.is_empty())
    }

    pub fn block(&self, language: Language) -> &Block {
        static NOTHING: Block = Block { required_files: Vec::new(), commands: Vec::new() };
        self.blocks.get(&language).unwrap_or(&NOTHING)
    }
}

fn read_block(field: &Field) -> Result<Block, Invalid> {
    let block = field.object()?;
    Ok(Block {
        required_files: block.list("required_files", Field::string)?,
        commands: block.list("setup_commands", read_command)?,
    })
}

fn read_command(field: &Field) -> Result<SetupCommand, Invalid> {
    let line = |field: &Field| command_line(field, field.string()?);
    let (name, line) = match field.kind() {
        Kind::String => (None, line(field)?),
        Kind::Object => {
            let command = field.object()?;
            (command.optional("name", Field::string)?, line(command.required("command")?)?)
        }
        _ => return Err(field.mistyped("a command line, or an object with a command")),
    };
    let name = name.filter(|name| !name.is_empty());
    Ok(SetupCommand { name, line, written: field.typed("a command")? })
}

/// Refuses a line that no shell could be given; `field` is where it came from.
pub(crate) fn command_line(field: &Field, line: String) -> Result<String, Invalid> {
    if line.trim().is_empty() {
        Err(field.invalid("must not be an empty command"))
    } else if line.contains('\0') {
        Err(field.invalid("is a command, and must not hold a NUL character"))
    } else if line.len() > MAX_COMMAND_BYTES {
        Err(field.invalid("is a command, and must be shorter than 128 KiB"))
    } else {
        Ok(line)
    }
}

pub(crate) fn read_asset(field: &Field) -> Result<Asset, Invalid> {
    let asset = field.object()?;
    let source_field = asset.required("source")?;
    let source = plain_path(source_field, &source_field.string()?)?;

    let target_field = asset.required("target")?;
    let target = target_field.string()?;
    let below_tmp = target.strip_prefix("/tmp/").or(target.strip_prefix('/'));
    let below_tmp = below_tmp.ok_or_else(|| target_field.mistyped("an absolute path"))?;
    let target = format!("/tmp/{}", plain_path(target_field, below_tmp.trim_start_matches('/'))?);
    Ok(Asset { source, target, read_only: asset.flag("read_only", true)? })
}

/// A relative path to a file with no `..` part, in its simplest form.
pub(crate) fn plain_path(field: &Field, path: &str) -> Result<String, Invalid> {
    let checked = if path.split('/').any(|part| part == "..") {
        Err("has a '..' part")
    } else {
        inside_working_directory(path)
    };
    checked.or_else(|reason| {
        Err(field.invalid(format!("is {}, which {reason}", quote(&field.string()?))))
    })
}
