use std::fs;

use super::*;
use crate::RefusedFiles;

fn write_refused(import: &Import, to: &std::path::Path) -> Result<Vec<PathBuf>, FileError> {
    let mut files = RefusedFiles::new(import, to);
    Outcome::of(import).refusals.iter().try_for_each(|refusal| files.add(refusal))?;
    files.finish()
}

/// Imports the files, and returns the text of each file of refused rows.
fn refused(contents: &[&str]) -> Vec<String> {
    let (folder, paths) = save(contents);
    let import = Import::orders(&paths, &Options::default()).unwrap();
    let to = folder.path().join("refused.csv");
    let written = write_refused(&import, &to).unwrap();
    written.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn a_refused_order_is_written_whole_and_imports_once_mended() {
    let file = "Title\norder_id;sku;quantity;price;note\n1;A;1;2,5;x\n2;A;1;1;\n1;B;;3;y";
    let written = refused(&[file]).remove(0);
    assert_eq!(
        written,
        "\u{feff}import_problem;order_id;sku;quantity;price;note\n\
         ;1;A;1;2,5;x\n\
         quantity is missing;1;B;;3;y\n"
    );
    assert_eq!(refused(&[&written]), [written.as_str()]);
    let mend = |text: &str| read(text.replace("B;;", "B;4;")).bodies.remove(0);
    assert_eq!(mend(&written), mend(file));
}

#[test]
fn no_cell_runs_as_a_formula_and_the_text_survives() {
    let file = "order_id,sku,name,quantity,price,=note\n1,@A,=1+2,-6,1,-2+3\n1,+B, \t=C1,1,1,";
    let written = refused(&[file]).remove(0);
    for cells in ["price,'=note\n", ",1,'@A,'=1+2,-6,1,'-2+3\n", ",1,'+B,'=C1,1,1,\n"] {
        assert!(written.contains(cells), "{written}");
    }
    let mend = |text: &str| read(text.replace(",-6,", ",6,")).bodies.remove(0);
    assert_eq!(mend(&written), mend(file));
    assert_eq!(mend(&written)["lines"][0]["name"], "=1+2");
}

#[test]
fn only_files_laid_out_alike_share_a_file_of_refused_rows() {
    let written = refused(&[
        "order_id,sku,quantity,price\n1,A,,1",
        "sku,order_id,quantity,price\nA,2,,1",
        "order_id,sku,quantity,price\n3,A,,1",
    ]);
    let ids = |text| read(text).refusals.into_iter().map(|refusal| refusal.id).collect::<Vec<_>>();
    assert_eq!(written.iter().map(ids).collect::<Vec<_>>(), [vec!["1", "3"], vec!["2"]]);
}

#[test]
fn a_file_being_imported_is_never_overwritten() {
    let content = "order_id,sku,quantity,price\n1,A,,1\n2,A,1,1";
    let (folder, paths) = save(&[content]);
    let import = Import::orders(&paths, &Options::default()).unwrap();
    let alias = folder.path().join(".").join("1.csv");
    assert!(write_refused(&import, &alias).is_err());
    assert_eq!(fs::read_to_string(&paths[0]).unwrap(), content);
}
