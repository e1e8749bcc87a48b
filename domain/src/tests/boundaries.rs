//! The compiler keeps each service's state private. These tests keep out the rest of another
//! service, and any circle of imports.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Imports = BTreeMap<String, BTreeSet<String>>;

/// Each module but the tests, with the others that its code names.
fn imports() -> Imports {
    let mut sources = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "crate", &mut sources);
    let named_by = |module: &str, source: &str| {
        let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
        let before_tests = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code = before_tests.lines().filter(|line| !line.trim().starts_with("//"));
        let words =
            code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_:{".contains(c)));
        let paths = words.map(|word| {
            assert!(
                !word.starts_with("crate::{") && !word.contains("super::super"),
                "{module} hides a path in `{word}`"
            );
            word.replacen("self::", &format!("{module}::"), 1).replacen(
                "super::",
                &format!("{parent}::"),
                1,
            ) + "::"
        });
        let file_of = |path: String| {
            sources.keys().rfind(|known| path.starts_with(&format!("{known}::"))).cloned()
        };
        paths.filter_map(file_of).filter(|other| other != module).collect()
    };
    sources.iter().map(|(module, source)| (module.clone(), named_by(module, source))).collect()
}

fn read(folder: &Path, module: &str, sources: &mut BTreeMap<String, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_name().unwrap().to_str().unwrap();
        match name.strip_suffix(".rs") {
            _ if name.starts_with("tests") => {}
            Some("mod") => drop(sources.insert(module.into(), fs::read_to_string(&path).unwrap())),
            Some("lib") => {}
            Some(file) => drop(
                sources.insert(format!("{module}::{file}"), fs::read_to_string(&path).unwrap()),
            ),
            None if path.is_dir() => read(&path, &format!("{module}::{name}"), sources),
            None => {}
        }
    }
}

#[test]
fn only_a_service_itself_names_anything_of_that_service() {
    let service_of = |module: &str| {
        Some(module.strip_prefix("crate::services")?.split("::").nth(1).map(String::from))
    };
    let imports = imports();
    assert!(imports["crate::services::payment"].contains("crate::services::payment::state"));
    assert!(imports["crate::services::payment"].contains("crate::events::shipment"));
    for (module, named) in &imports {
        for other in named.iter().filter(|other| service_of(other).is_some()) {
            assert_eq!(service_of(module), service_of(other), "{module} names {other}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut remaining = imports();
    while let Some(free) =
        remaining.iter().find(|(_, named)| named.iter().all(|other| !remaining.contains_key(other)))
    {
        remaining.remove(&free.0.clone());
    }
    assert_eq!(remaining, Imports::new());
}
