//! Numbers as editors, spreadsheets and NumPy save them.

use crate::support::Scratch;

#[test]
fn a_table_is_the_same_however_it_is_saved() {
    let scratch = Scratch::new();
    let files: &[&[u8]] = &[
        b"1.5,-2,30\n4,5,0.25\n",
        b"\xef\xbb\xbf1.5;-2;30\r\n\r\n4;5;0.25\r\n;;\r\n",
        b"1.5\t-2\t30\r4\t5\t0.25",
        b"# Made by hand!\n\n  1.5   -2  3e1\n#\n  4  5  .25\n",
        b"\"1.5\",\"-2\",\"30\",\n\"4\",\"5\",\"0.25\",\n",
        b"P1 P2 P3\n# 3 2\n1.5 -2 30\n4 5 0.25\n",
        b"P1,P2,P3\n1.5,-2,30\n4,5,0.25\n",
        b"Temp\xe9rature,b,c\n1.5,-2,30\n4,5,0.25\n",
        b"sep=;\r\nleft;middle;right\r\n1.5;-2;30\r\n4;5;0.25\r\n",
        b"\"sep=|\"\n1.5|-2|30\n4|5|0.25\n",
        b"Run 12; site 3, 2024,,\n,,\nleft,middle,right\n(K),(K),(K)\n1.5,-2,30\n4,5,0.25\n",
        b"2024 results\nExported,17\n1.5,-2,30\n4,5,0.25\n",
        b"Run 12 b\nx y z\n1.5 -2 30\n4 5 0.25\n",
        b"1,5;-2;30\n4;5;0,25\n",
        b"\"1,5\",\xe2\x88\x922,30\n4,5,\"0,25\"\n\x1a",
        b",0,1,2\n0,1.5,-2,30\n1,4,5,0.25\n",
        b"\"\",\"a\",\"b\",\"c\"\n\"1\",1.5,-2,30\n\"2\",4,5,0.25\n",
        b"\ta\tb\tc\n0\t1.5\t-2\t30\n1\t4\t5\t0.25\n",
        b"\"a, in K\",b,c\n1.5,-2,30\n4,5,0.25\n",
    ];
    for contents in files {
        scratch.write("a.csv", contents);
        scratch.copy("f32", "a.csv", "b.CSV", &[]);
        assert_eq!(scratch.read("b.CSV"), b"1.5,-2.0,30.0\n4.0,5.0,0.25\n");
    }
}

#[test]
fn a_doubtful_row_or_column_is_mentioned() {
    let scratch = Scratch::new();
    let cases: [(&str, &[&str], &str); 12] = [
        ("0   5\n1   6\n2   7\n3   8\n", &[], "5,6\n7,8\n"),
        ("0,5\n1,6\n2,7\n3,8\n", &["counts the lines", "left out"], "5,6\n7,8\n"),
        ("0.0 5\n1.0 6\n2.0 7\n3.0 8\n", &["counts the lines", "left out"], "5,6\n7,8\n"),
        ("0;5\n1;6\n2;7\n3;8\n", &["counts the lines", "left out"], "5,6\n7,8\n"),
        ("a,b\n0,5\n1,6\n2,7\n3,8\n", &["read as values"], "0,5\n1,6\n2,7\n3,8\n"),
        ("0,5\n1,6\n2,7\n", &["counts the lines"], "0,5\n1,6\n2,7\n"),
        ("a b\n\"1\" 5 6\n\"2\" 7 8\n\"3\" 9 9\n", &[], "5,6\n7,8\n9,9\n"),
        ("1,2\n,\n4,5\n", &["empty cells", "line 2"], "1,2\n4,5\n"),
        ("a,b,state\n1,2,checked\n4,5,\n", &["column 3", "left out"], "1,2\n4,5\n"),
        (",a,b\ntop,1,2\nbottom,4,5\n", &["column 1", "left out"], "1,2\n4,5\n"),
        (";a;by;b\n0;1,0;J. Doe;2\n1;4;Roe;5\n", &["column 3", "left out"], "1,2\n4,5\n"),
        ("a,b,c\n1,2,\n4,5,\n", &["column 3", "left out"], "1,2\n4,5\n"),
    ];
    for (contents, words, read) in cases {
        scratch.write("a.txt", contents);
        scratch.copy("u8", "a.txt", "b.csv", words);
        assert_eq!(scratch.read("b.csv"), read.as_bytes());
    }
}

#[test]
fn a_size_says_whether_a_counting_column_is_data() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "0,5.5\n1,6.5\n2,7.5\n3,8.5\n");
    for (size, read) in
        [("4x1", "5.5,6.5,7.5,8.5\n"), ("2x4", "0.0,5.5\n1.0,6.5\n2.0,7.5\n3.0,8.5\n")]
    {
        let line =
            format!("run copy --device reference --in src=a.csv --out dst=b.csv --size {size}");
        scratch.stencl(&line).succeeds();
        assert_eq!(scratch.read("b.csv"), read.as_bytes());
    }
}

#[test]
fn two_columns_of_whole_numbers_need_a_size_or_a_heading() {
    let scratch = Scratch::new();
    for (contents, size) in
        [("1,5\n2,5\n", "--size 2x2"), ("a,b\n1,5\n2,5\n", ""), ("1, 5\n2, 5\n", "")]
    {
        scratch.write("a.csv", contents);
        scratch
            .stencl(&format!("run copy --device reference --in src=a.csv --out dst=b.csv {size}"))
            .succeeds();
        assert_eq!(scratch.read("b.csv"), b"1.0,5.0\n2.0,5.0\n");
    }
}

#[test]
fn integers_and_masks_may_be_written_as_floats() {
    let scratch = Scratch::new();
    scratch.with_arrays("np.savetxt('grey.txt', grey); np.savetxt('mask.txt', grey > 99)");
    scratch.import("u8", &["grey.txt"], &[]);
    scratch.import("bool", &["mask.txt"], &[]);
    scratch.with_arrays("same('grey.txt', grey); same('mask.txt', grey > 99)");
}

#[test]
fn a_cell_that_is_no_value_of_the_port_is_named() {
    let scratch = Scratch::new();
    let cases: &[(&str, &str, &[&str])] = &[
        ("f32", "1,2,3\r#DIV/0!,5,6\r", &["line 2", "#DIV/0!"]),
        ("f32", "1,2,3\n####,5,6\n", &["line 2", "####"]),
        ("f32", "1;2;3\n#NV;5;6\n", &["line 2", "#NV"]),
        ("f32", "NA,NA,NA\n4,5,6\n", &["line 1", "NA"]),
        ("f32", ",0,1\n7,1.5,2\n", &["line 1", "empty"]),
        ("f32", "0,1,2\n1.5,2.0,3.0\n4.0,5.0,6.5\n", &["line 1", "pandas"]),
        ("f32", "l,2,3\n4,5,6\n", &["line 1", "\"l\""]),
        ("f32", "1O\n2\n3\n4\n5\n", &["line 1", "1O"]),
        ("f32", "1,5\n2,5\n", &["decimal points", "--size 2x2"]),
        ("f64", "Depth\n-0,25\n3,5e2\n7,0\n8,1\n", &["decimal points", "--size 2x4"]),
        ("f32", "\t1\t2\n\t3\t4\n", &["line 1", "empty cell or an indent"]),
        ("u8", "\t1\n\t2\n\t3\n\t4\n", &["line 1", "empty cell or an indent"]),
        ("u8", "4\t5\t\n\t2\t3\n", &["line 2", "empty cell or an indent"]),
        ("f32", "1;2\n3,5\n", &["line 1"]),
        ("f32", "#N/A,2,3\n4,5,6\n", &["line 1", "#N/A"]),
        ("f32", "7;1,500\n2,250;3\n", &["line 1", "\"1,500\"", "thousands"]),
        ("f32", "1,2,3\n4,1e39,6\n", &["line 2", "1e39 is too large for f32"]),
        ("u8", "a,b\n1,2\n4,five\n", &["line 3", "five"]),
        ("u8", "a,b\n1,NA\n4,NA\n", &["line 2", "NA"]),
        ("u8", "a,b\n1,two\n", &["line 2", "two"]),
        ("u8", "1,,3\n4,5,6\n", &["line 1", "write a number in it"]),
        ("u8", "1,2.5\n", &["2.5", "u8"]),
        ("u8", "1,256.0\n", &["256.0", "u8"]),
        ("bool", "1,2\n", &["\"2\"", "bool"]),
        ("u8", "\r\n", &["empty"]),
    ];
    for (ty, contents, words) in cases {
        scratch.write("a.csv", contents);
        scratch.refuses(ty, "a.csv", words);
    }
}

#[test]
fn a_size_with_the_wrong_axes_is_explained() {
    let scratch = Scratch::new();
    scratch.write("a.txt", "1\n".repeat(8));
    let run = |design_and_size: &str| {
        let files = "--device reference --in temp=a.txt power=a.txt --out dst=b.txt";
        scratch.stencl(&format!("run {design_and_size} {files}"))
    };
    run("hotspot3d --size 2x2").fails(1, &["8 numbers", "--size WxHxLAYERS"]);
    let flat = run("hotspot --size 2x2x2");
    assert!(flat.status != Some(0) && flat.stderr.contains("has layers"), "{flat:?}");
}

#[test]
fn a_named_column_of_whole_numbers_has_no_fraction() {
    let scratch = Scratch::new();
    scratch.with_arrays(
        "y, x = np.mgrid[-32:32, -32:32]; save('blob.png', (255 * np.exp(-(x * x + y * y) / 12)).astype('u1'))",
    );
    scratch
        .stencl("run akaze --device reference --in src=blob.png --out keypoints=k.csv")
        .succeeds();
    scratch.python(
        "import csv\n[row] = csv.DictReader(open('k.csv')); assert int(row['level']) in range(4)",
    );
}
