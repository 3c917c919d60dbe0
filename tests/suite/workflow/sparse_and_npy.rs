//! LIBSVM's and NumPy's files.

use ndarray::{Array1, Array2, ShapeBuilder, array};
use ndarray_npy::write_npy;
use tercet::io::{read_npy, read_npy_vector};
use tercet::prelude::*;

use crate::support::*;

fn read(libsvm: Libsvm, text: &str) -> tercet::Result<(Array2<f64>, Array1<f64>)> {
    libsvm.read(Scratch::new().write("rows", text.as_bytes())).map(|(x, y)| (x.to_dense(), y))
}

#[test]
fn sparse_rows_are_read_however_they_are_laid_out() {
    let expected = (array![[0.5, 0.0, -2.0], [0.0; 3], [0.0, 1e-3, 0.0]], array![1.0, -1.0, 2.5]);
    for text in [
        "+1 1:0.5 3:-2\n-1\n2.5 2:1e-3\n",
        "\u{feff}# rows\r\n1\t3:-2  1:.5 \r\n\r\n -1 # none\r\n2.5 qid:7 2:0.001#c",
        "1 1:0.5 3:-2\r-1\r2.5 2:1e-3\r",
    ] {
        assert_eq!(read(Libsvm::new(), text).unwrap(), expected);
    }
    assert_eq!(read(Libsvm::new().zero_based(), "1 0:0.5 2:-2\n-1\n2.5 1:1e-3").unwrap(), expected);
    assert_eq!(read(Libsvm::new().width(5), "1 2:1").unwrap().0, array![[0.0, 1.0, 0.0, 0.0, 0.0]]);
}

#[test]
fn a_malformed_sparse_row_is_named() {
    for (row, cause) in [
        ("1 0:1", "zero_based"),
        ("1 6:1", "stated width"),
        ("1 2:1 2:3", "each index once"),
        ("1 2:nan", "\"2:nan\""),
        ("1 2:1,5", "\"2:1,5\""),
        ("1 2", "index:value"),
        ("1,2 2:1", "target"),
        ("2:1 3:1", "target"),
    ] {
        assert_fails(
            read(Libsvm::new().width(5), &format!("1 1:1\n\n{row}\n")),
            &["line 3", cause],
        );
    }
    assert_fails(read(Libsvm::new(), "1 99999999999999999999999:1"), &["width is stated"]);
    assert_fails(read(Libsvm::new(), "# nothing\n"), &["no rows"]);
}

#[test]
#[ignore = "reads outside data from TERCET_DATA"]
fn every_outside_sparse_file_reads_as_in_scikit_learn() {
    for file in std::fs::read_dir(outside("libsvm")).unwrap().map(Result::unwrap) {
        let (x, y) = Libsvm::new().read(file.path()).unwrap();
        let weighted = x.iter().map(|(value, (_, column))| value * (column + 1) as f64).sum();
        let found = [x.rows() as f64, x.cols() as f64, x.nnz() as f64, weighted, y.sum()];
        assert_close(&found, &reference(&format!("sparse {}", file.file_name().display())), 1e-11);
    }
}

#[test]
fn arrays_of_any_type_and_order_are_read() {
    let (scratch, x) = (Scratch::new(), normal(700, 60, 1).round());
    let path = scratch.path("x.npy");
    write_npy(&path, &x).unwrap();
    assert_eq!(read_npy::<f64>(&path).unwrap(), x);
    assert_fails(read_npy_vector::<f64>(&path), &["[700, 60]"]);
    write_npy(&path, &Array2::from_shape_fn(x.dim().f(), |at| x[at] as i16)).unwrap();
    assert_eq!(read_npy::<f32>(&path).unwrap(), x.mapv(|x| x as f32));
    write_npy(&path, &array![true, false]).unwrap();
    assert_eq!(read_npy_vector::<f64>(&path).unwrap(), array![1.0, 0.0]);

    let file = |header: &str, data: &[u8]| {
        scratch.write(
            "x.npy",
            &[
                b"\x93NUMPY\x01\x00",
                &(header.len() as u16).to_le_bytes()[..],
                header.as_bytes(),
                data,
            ]
            .concat(),
        )
    };
    let header = |kind, shape| {
        format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape},)}}\n")
    };
    assert_eq!(
        read_npy_vector::<f64>(file(&header(">f4", "1"), &1.5_f32.to_be_bytes())).unwrap()[0],
        1.5
    );
    assert_fails(
        read_npy_vector::<f64>(file(&header("<f8", "1000000000000"), &[0; 8])),
        &["x.npy"],
    );
    assert_fails(read_npy_vector::<f64>(file(&header("<f8", "1"), &[0; 9])), &["more data"]);
    assert_fails(read_npy_vector::<f64>(file(&header("|O", "1"), &[0; 8])), &["not plain numbers"]);
    assert_fails(read_npy_vector::<f64>(file(&"(".repeat(200), &[])), &["plain array"]);
}
