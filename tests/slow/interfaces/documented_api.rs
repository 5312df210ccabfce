//! Programs that were written against the released library. They must keep compiling unchanged,
//! so a change to the library never edits them.

#[test]
fn experiment_diagnoses_another_kernel() -> dotcheck::Result<()> {
    use dotcheck::cosim::{Experiment, Options, Subject};
    use dotcheck::stats::Verdict;

    let analysis = Experiment {
        against: Some("simd-sum:len=64,simd=4".parse()?),
        samples: Some(2000),
        ..Experiment::of(Subject::Kernel("simd-sum:len=64,simd=1".parse()?))
    }
    .run(&Options::default())?;
    assert_eq!(analysis.judgement.verdict, Verdict::Fail);
    assert_eq!(analysis.diagnosis[0].kernel, "simd-sum:len=64,simd=1");
    Ok(())
}

#[test]
fn cosim_runs_a_unit() -> dotcheck::Result<()> {
    use dotcheck::bench::{Target, Top};
    use dotcheck::cosim::{self, Options};
    use dotcheck::stats::Verdict;

    let target = Target::unit("h100-fp16-fp32", Top::Dot)?;
    let outcome = cosim::run(
        &[target],
        &Options {
            vectors: Some(10_000),
            ..Options::default()
        },
    )?;
    assert_eq!(outcome.verdict, Verdict::Pass);
    Ok(())
}

#[test]
fn golden_model_computes_a_dot_product() -> dotcheck::Result<()> {
    use dotcheck::golden::Golden;

    let mut v100 = Golden::new(&"v100-fp16-fp32".parse()?);
    assert_eq!(
        v100.dot(&[0x3c00; 4], &[0x0001; 4], 0x3f80_0000).bits,
        0x3f80_0000
    );
    assert_eq!(
        v100.dot(&[0x3c00; 4], &[0x0001; 4], 0x3f7f_ffff).bits,
        0x3f80_0001
    );
    Ok(())
}

#[test]
fn kernel_parses() -> dotcheck::Result<()> {
    use dotcheck::golden::Kernel;

    let kernel: Kernel = "simd-sum:len=64,simd=4".parse()?;
    assert_eq!(kernel.unit().blocks(), 16);
    Ok(())
}

#[test]
fn arithmetic_rounds_each_operation() -> dotcheck::Result<()> {
    use dotcheck::number::{Arithmetic, Round};

    let mut fp16 = Arithmetic::new("fp16".parse()?, Round::Rne);
    assert_eq!(fp16.add(2048.0, 1.0), 2048.0);
    let mut fixed = Arithmetic::new("s3.4".parse()?, Round::Rdn);
    assert_eq!(fixed.div(-1.0, 3.0), -0.375);
    Ok(())
}

#[test]
fn exact_sum_keeps_small_terms() {
    use dotcheck::number::{ExactSum, Format};

    let mut sum = ExactSum::default();
    for value in [1e300, 1e-300, -1e300] {
        sum.add(Format::FP64, f64::to_bits(value));
    }
    assert_eq!(sum.to_f64(), 1e-300);
}

#[test]
fn encoder_rounds_toward_zero() -> dotcheck::Result<()> {
    use dotcheck::number::{Encoder, Format, Round};

    let e4m3: Format = "e4m3".parse()?;
    let toward_zero = Encoder::new(e4m3, Round::Rtz);
    assert_eq!(e4m3.to_f64(toward_zero.encode_f64(0.3, 0).bits), 0.28125);
    Ok(())
}

#[test]
fn probe_infers_a_unit() -> dotcheck::Result<()> {
    use dotcheck::batch::{Batch, Results};
    use dotcheck::golden::Golden;
    use dotcheck::probe::{Options, Shape, probe};

    let secret = "v100-fp16-fp32:block=2,frac_bits=19,lanes=4".parse()?;
    let (mut golden, mut results) = (Golden::new(&secret), Results::default());
    let mut black_box = |batch: &Batch| {
        golden.evaluate(batch, false, &mut results);
        Ok(results.d.clone())
    };
    let outcome = probe(&Shape::of(&secret), &mut black_box, &Options::default())?;
    assert_eq!(
        outcome.unit().map(|unit| (unit.block, unit.frac_bits)),
        Some((2, Some(19)))
    );
    Ok(())
}

#[test]
fn theory_predicts_the_mean_square_error() -> dotcheck::Result<()> {
    use dotcheck::stats::Theory;

    let theory = Theory::of(&"simd-sum:len=64,simd=4".parse()?).unwrap();
    assert!((theory.mse - 34.04).abs() < 0.01);
    Ok(())
}

#[test]
fn unit_parses() -> dotcheck::Result<()> {
    use dotcheck::unit::Unit;

    let unit: Unit = "h100-fp16-fp32:frac_bits=24".parse()?;
    assert_eq!((unit.block, unit.frac_bits), (16, Some(24)));
    Ok(())
}

#[test]
fn array_rounder_encodes_values() {
    use dotcheck::number::{Encoder, Format, Round};
    use dotcheck::workload::array::ArrayRounder;

    let mut codes = [0u8; 3];
    ArrayRounder::new(Encoder::new(Format::E4M3, Round::Rne), 1)
        .encode(&[1.0, 0.3, -448.0], &mut codes);
    assert_eq!(codes, [0x38, 0x2a, 0xfe]);
}

#[test]
fn gemm_multiplies_matrices() -> dotcheck::Result<()> {
    use dotcheck::workload::array::Array;
    use dotcheck::workload::gemm::{Matrices, Options, multiply};

    let a = Array::new([1, 2], [2048.0, 1.0])?;
    let b = Array::new([2, 1], [1.0, 1.0])?;
    let d = multiply(
        &"v100-fp16-fp16".parse()?,
        &Matrices::new(a, b, None)?,
        &Options::default(),
    )?;
    assert_eq!(d.decoded().values(), [2048.0]);
    Ok(())
}

#[test]
fn study_runs() -> dotcheck::Result<()> {
    use dotcheck::workload::study::{Setup, Study};

    let setup = Setup {
        grids: vec!["e4m3".parse()?],
        sizes: vec![100],
        ..Setup::default()
    };
    let findings = Study::Harmonic.run(&setup)?;
    assert_eq!(findings.rows[0][findings.column("stagnates_at")], 9);
    Ok(())
}

#[test]
fn judge_arrays_rejects_a_wide_tolerance() -> dotcheck::Result<()> {
    use dotcheck::number::Format;
    use dotcheck::stats::Verdict;
    use dotcheck::workload::array::{Array, ElementType, TypedArray};
    use dotcheck::workload::tolerance::{Chain, Request, judge_arrays};

    let bf16 = ElementType::Float(Format::BF16);
    let expected = TypedArray::new(Array::new([1], [3.0])?, bf16);
    let actual = TypedArray::new(Array::new([1], [3072.0])?, bf16);
    let request = Request {
        chain: Some(Chain::parse("matmul", Some(4096))?),
        ..Request::default()
    };
    assert_eq!(
        judge_arrays(&expected, &actual, request)?
            .comparison
            .verdict,
        Verdict::Inconclusive
    );
    Ok(())
}

#[test]
fn compare_counts_failures() -> dotcheck::Result<()> {
    use dotcheck::number::Format;
    use dotcheck::workload::array::Array;
    use dotcheck::workload::tolerance::{Chain, Policy, compare};

    let tolerance = Chain::parse("matmul", Some(4))?.tolerance(Format::FP16);
    let (expected, actual) = (Array::new([1], [1024.0])?, Array::new([1], [1033.0])?);
    let found = compare(
        &expected,
        &actual,
        Format::FP16,
        tolerance,
        &Policy::default(),
    )?;
    assert_eq!(
        (found.max_ulp, found.tolerance_ulp, found.failures),
        (9, 8, 1)
    );
    Ok(())
}
