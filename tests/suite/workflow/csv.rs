//! Tables as people save them.

use std::fmt::Write as _;

use tercet::prelude::*;
use tercet::table::Kind;

use crate::support::*;

const CLEAN: &str = "area,city,rent\n50.5,Lyon,700\n,Le Mans,1050.25\n110,,-1300\n";

fn read_with(csv: Csv, bytes: impl AsRef<[u8]>) -> tercet::Result<Table> {
    csv.read(Scratch::new().write("table.csv", bytes.as_ref()))
}

fn read(bytes: impl AsRef<[u8]>) -> tercet::Result<Table> {
    read_with(Csv::new(), bytes)
}

fn clean() -> Table {
    let table = Table::new().with_numbers("area", [50.5, f64::NAN, 110.0]).unwrap();
    let table = table.with_text("city", ["Lyon", "Le Mans", ""]).unwrap();
    table.with_numbers("rent", [700.0, 1050.25, -1300.0]).unwrap()
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_table() {
    let european = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.into(),
        CLEAN.trim_end().into(),
        european.clone(),
        european.replace("1050,25", "1.050,25").replace("-1300", "−1\u{a0}300"),
        format!("sep=;\n{european}"),
        format!("Rents, by city, in euros\n{european}"),
        CLEAN.replace("50.5", "\"50,5\"").replace("1050.25", "\"1050,25\""),
        CLEAN.replace("1050.25", "\"1,050.25\""),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " | "),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', ",,\n").replacen(",,", "", 1),
        CLEAN.replace('\n', "\n\n,,\n  \n"),
        CLEAN.replace(",,", ",NA,").replace("\n,", "\nn/a,"),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\",\""))).collect(),
        CLEAN.lines().map(|line| format!("\"{}\"\n", line.replace(',', "\", \""))).collect(),
        format!("\u{feff}{CLEAN}"),
        format!("Rents\n{CLEAN}"),
        format!("Rents,,\nExported:,2024-01-01,\n,,\n{CLEAN}"),
        format!("Rents, by city, in euros\n\n{CLEAN}"),
        format!("# made by hand, in May, 2024\n{CLEAN}"),
        format!("# {CLEAN}"),
    ];
    for text in &texts {
        assert_eq!(read(text).unwrap_or_else(|error| panic!("{text}: {error}")), clean(), "{text}");
    }
    let utf16 = "\u{feff}".encode_utf16().chain(texts[8].encode_utf16()).flat_map(u16::to_le_bytes);
    assert_eq!(read(Vec::from_iter(utf16)).unwrap(), clean());
    assert_eq!(read(gzip(CLEAN.as_bytes())).unwrap(), clean());
}

#[test]
fn what_is_ambiguous_or_broken_names_its_place() {
    for (text, parts) in [
        ("1,2\n3,4\n", &["line 1, column 1", "header"][..]),
        ("a;b\n1;2\n3;1.234\n", &["line 3, column 2", "decimal mark"]),
        ("a,b\n1,\"1,234\"\n", &["line 2, column 2", "decimal mark"]),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", &["line 3", "2 cells", "3 columns"]),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", &["line 4", "3 cells"]),
        ("a,b\nx,y,z\nu,v,w\n", &["line 2", "3 cells"]),
        ("a,b\n1,\"x\n2,y\n3,z\n", &["line 2", "closed"]),
        ("a,b\n1,\"x\n2,y\n3,\"z\n4,w\n", &["line 2", "closed"]),
        ("a,b\nx,1\ny,2\nTotal,3\n", &["line 4, column 1", "totals"]),
        ("a,a\n1,2\n", &["more than one", "\"a\""]),
        ("a,b\n", &["no rows"]),
        ("", &["no rows"]),
    ] {
        assert_fails(read(text), parts);
    }
    assert_fails(read(b"a,b\n1,x\n2,caf\xe9\n"), &["line 3", "UTF-8"]);
    assert_fails(
        read_with(Csv::new().text(["c"]), "a,b\n1,2\n"),
        &["no column \"c\"", "[\"a\", \"b\"]"],
    );
}

#[test]
fn a_setting_settles_each_doubt() {
    let cell =
        |csv, text: &str, name| read_with(csv, text).unwrap().labels(name).unwrap()[0].clone();
    assert_eq!(cell(Csv::new().header(false), "1,2\n3,4\n", "x1"), "2");
    assert_eq!(cell(Csv::new().header(true), "city,2023\nLyon,4\n", "2023"), "4");
    assert_eq!(cell(Csv::new().header(false).skip_lines(1), "9,9\n3,4\n", "x0"), "3");
    assert_eq!(cell(Csv::new().decimal_mark(','), "a;b\n1.234;1\n", "a"), "1234");
    assert_eq!(cell(Csv::new().decimal_mark('.'), "a;b\n1.234;1\n", "a"), "1.234");
    assert_eq!(cell(Csv::new().text(["A"]), "a,b\n007,1\n", "a"), "007");
    assert_eq!(cell(Csv::new().missing(["-"]), "a,b\nNA,1\n", "a"), "NA");
    assert_eq!(cell(Csv::new().separator(':'), "a:b\nx,y:1\n", "a"), "x,y");
    assert_fails(
        read_with(Csv::new().missing(["-999"]), "a\n-999\n").unwrap().numbers("a"),
        &["no value"],
    );
    // With no setting: spaces in a single column are not separators, and a cell may span lines.
    assert_eq!(cell(Csv::new(), "city\nLe Mans\nLe Havre\n", "city"), "Le Mans");
    assert_eq!(cell(Csv::new(), "a,b\n\"x,\n\"\"y\"\"\",1\na 5\" disk,2\n", "a"), "x,\n\"y\"");
}

#[test]
fn stray_words_never_turn_numbers_into_categories() {
    for cells in ["1|2|oops|4", "1|x|x|x|x", "$1|$2|$3|4", "5%|6%|7%", "1|2|inf", "1 kg|2 kg"] {
        let rows = String::from_iter(cells.split('|').map(|cell| format!("{cell},0\n")));
        let table = read(format!("a,b\n{rows}")).unwrap();
        assert!(matches!(table.columns()[0].kind, Kind::Mixed { .. }), "{cells}");
        assert_fails(table.labels("a"), &["\"a\" mixes", "line"]);
        assert_fails(OneHot::new().fit(&table), &["\"a\" mixes"]);
        assert!(table.numbers("b").is_ok());
    }
    let titles = read("title,b\nEmma,0\n1984,0\nUlysses,0\n").unwrap();
    assert_eq!(titles.labels("title").unwrap()[1], "1984");
}

#[test]
fn one_category_is_not_silently_two() {
    let cities = |csv, cells: &str| {
        read_with(csv, format!("city\n{}", cells.replace('|', "\n"))).unwrap().labels("city")
    };
    assert_eq!(
        cities(Csv::new(), "St\u{a0}Le\u{301}o|St Léo|St Léo|Ｓt  Léo").unwrap().to_vec(),
        ["St Léo"; 4]
    );
    assert_fails(cities(Csv::new(), "Pau|Pau|pau"), &["\"pau\" on line 4, and also \"Pau\""]);
    assert_eq!(
        cities(Csv::new().merge_spellings(), "PAU|Pau|Pau|Pau.").unwrap().to_vec(),
        ["Pau"; 4]
    );
    assert_eq!(cities(Csv::new().text(["City"]), "A|a").unwrap().to_vec(), ["A", "a"]);
}

/// Long enough for many chunks, with seams inside quoted cells and surprises after the sample.
#[test]
fn two_long_identifiers_are_not_silently_one() {
    let text = "id,age\n90071992547409921,30\n90071992547409922,40\n";
    let table = read(text).unwrap();
    assert_fails(table.labels("id"), &["\"id\"", "read as text"]);
    assert_fails(OneHot::new().also(["id"]).fit(&table), &["\"id\"", "read as text"]);
    let labels = read_with(Csv::new().text(["id"]), text).unwrap().labels("id").unwrap();
    assert_ne!(labels[0], labels[1]);
}

#[test]
fn a_long_file_is_read_whole_and_in_order() {
    const ROWS: usize = 60_000;
    let (mut mixed, mut plain) =
        (String::from("row,note,late,stray\n"), String::from("row,half\n"));
    for row in 0..ROWS {
        let late = if row < 50_000 { String::new() } else { format!("{row}.5") };
        let stray = if row == 55_000 { "oops" } else { "1" };
        writeln!(mixed, "{row},\"\"\"{}\"\",\nsaid\",{late},{stray}", row / 100).unwrap();
        let half = if row % 25_000 == 9 { format!(" {row}.5") } else { format!("{row}.5") };
        writeln!(plain, "{row},{half}").unwrap();
    }
    let table = read(&mixed).unwrap();
    assert!(
        table.numbers("row").unwrap().iter().zip(0..).all(|(&found, row)| found == f64::from(row))
    );
    assert!(
        table
            .labels("note")
            .unwrap()
            .iter()
            .zip(0..)
            .all(|(note, row)| *note == format!("\"{}\",\nsaid", row / 100))
    );
    let late = table.select_rows(&table.complete_rows(["late"]).unwrap()).unwrap();
    assert_eq!(
        (table.rows(), late.numbers("late").unwrap()[0], late.rows()),
        (ROWS, 50_000.5, 10_000)
    );
    assert_fails(table.numbers("stray"), &["\"oops\" on line 110002"]);

    let table = read(&plain).unwrap();
    assert_eq!(
        (table.rows(), table.numbers("row").unwrap() + 0.5),
        (ROWS, table.numbers("half").unwrap())
    );
    assert_fails(read(plain + "1,2,3\n"), &["line 60002"]);
}

#[test]
fn a_written_table_reads_back_and_holds_no_formula() {
    let scratch = Scratch::new();
    let table = clean().with_numbers("tiny", [1e-300, 0.1 + 0.2, 10.0]).unwrap();
    table.save_csv(scratch.path("out.csv.gz")).unwrap();
    assert_eq!(Table::read(scratch.path("out.csv.gz")).unwrap(), table);

    let hostile = Table::new().with_text("=A1", ["=1+1", "@x,\"y\"", "-1", "+cmd"]).unwrap();
    hostile.save_csv(scratch.path("out.csv")).unwrap();
    let text = std::fs::read_to_string(scratch.path("out.csv")).unwrap();
    assert_eq!(text, "'=A1\n'=1+1\n\"'@x,\"\"y\"\"\"\n-1\n'+cmd\n");
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn every_outside_table_loads() {
    let (found, bare) = (Csv::new, || Csv::new().header(false));
    for (name, csv, shape) in [
        ("SAheart.csv", found(), (462, 11)),
        ("USArrests.csv", found(), (50, 5)),
        ("UScitiesD.csv", found(), (45, 2)),
        ("breast_cancer.csv", bare().skip_lines(1), (569, 31)),
        ("california_housing.csv", found(), (20640, 9)),
        ("diabetes_data_raw.csv.gz", bare(), (442, 10)),
        ("diabetes_target.csv.gz", bare(), (442, 1)),
        ("digits.csv.gz", bare(), (1797, 65)),
        ("eurodist.csv", found(), (210, 2)),
        ("eurodist_labels.csv", found(), (21, 2)),
        ("eurodist_matrix.csv", bare(), (21, 21)),
        ("faithful.csv", found(), (272, 3)),
        ("housing_geron.csv", found(), (20640, 10)),
        ("iris.csv", bare().skip_lines(1), (150, 5)),
        ("penguins.csv", found(), (344, 8)),
        ("penguins_raw.csv", found(), (344, 17)),
        ("prostate.csv", found(), (97, 11)),
        ("spam_esl.csv", found(), (4601, 59)),
        ("spambase.data", bare(), (4601, 58)),
        ("spector.csv", found(), (32, 5)),
        ("titanic_train.csv", found().text(["Ticket"]), (891, 12)),
        ("wine_data.csv", bare().skip_lines(1), (178, 14)),
        ("winequality-red.csv", found(), (1599, 12)),
    ] {
        let path = outside(&format!("tables/{name}"));
        let table = csv.read(&path).unwrap();
        assert_eq!((table.rows(), table.names().len()), shape, "{name}");
        assert!(
            !table.columns().iter().any(|column| matches!(column.kind, Kind::Mixed { .. })),
            "{table}"
        );
        // A file that needs a setting is refused without it, rather than misread.
        assert!(
            Table::read(&path).is_ok_and(|plain| plain.rows() == shape.0)
                != (table.names()[0] == "x0" && name != "eurodist_labels.csv"),
            "{name}"
        );
    }
}
