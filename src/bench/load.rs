//! Loads a bench file into one [`Target`] for each of its builds. A build is one variant with one
//! value of each swept parameter.

use std::path::Path;

use dotcheck_core::batch::Top;
use dotcheck_core::error::{Error, IoResultExt, Result, bail};
use dotcheck_core::text::TomlFile;
use dotcheck_core::unit::{Key, Operands, Settings};
use dotcheck_hdl::design::{Design, Role};
use itertools::Itertools;
use toml::Spanned;

use super::schema::{BenchFile, CmodelTable, NamesOrTable, ReferenceModel, RtlTable};
use super::target::{Target, TargetOrigin, UserModel};
use super::validation::{check_design, check_tables};
use super::values::{BenchReader, is_identifier};
use super::variants::{ExpandedBench, expand_bench};

/// One build of a bench file.
struct Variant {
    /// The name that `--variant` selects. It is empty if the file has no variants or sweeps.
    name: String,
    target: Target,
}

impl Target {
    /// Loads the bench file at `path`, and returns one target for each variant and each point of a
    /// parameter sweep. If `variant` is given, only the target with that name is returned.
    pub fn from_bench(path: &Path, variant: Option<&str>) -> Result<Vec<Self>> {
        let file = TomlFile::read(path)?;
        let absolute_path = std::path::absolute(path).with_path(path)?;
        let base_directory = absolute_path.parent().unwrap_or(&absolute_path);
        let reader = BenchReader {
            file: &file,
            base_directory,
        };
        let mut variants = Vec::new();
        for expanded in expand_bench(&file)? {
            variants.push(reader.read_variant(expanded)?);
        }

        let names = variants.iter().map(|variant| &variant.name).collect_vec();
        if let Some(name) = names.iter().duplicates().next() {
            bail!("{}: two variants are named `{name}`", path.display());
        }
        if let Some(selected_name) = variant {
            if !names.iter().any(|name| *name == selected_name) {
                return Err(Error::from_unknown_name("variant", selected_name, names));
            }
            variants.retain(|variant| variant.name == selected_name);
        }
        Ok(variants.into_iter().map(|variant| variant.target).collect())
    }
}

impl BenchReader<'_> {
    fn read_variant(&self, expanded: ExpandedBench) -> Result<Variant> {
        let bench: BenchFile = self.file.deserialize(expanded.table)?;
        let path = self.file.get_path().display().to_string();
        check_tables(&bench).map_err(|error| error.with_context(&path))?;

        let mut design = None;
        let mut top = Top::Dot;
        if let Some(rtl) = &bench.rtl {
            let design = design.insert(Box::new(self.read_design(rtl, &bench.modes)?));
            top = self.read_topology(rtl.get_ref(), design)?;
        }
        let cmodel = bench
            .cmodel
            .as_ref()
            .map(|table| self.read_cmodel(table))
            .transpose()?;
        let modes = self.read_modes(&bench, design.as_deref())?;

        let variant_name = bench.name.iter().chain(&expanded.sweep_labels).join(",");
        let module_name = design.as_ref().map(|design| &design.module);
        let function_name = cmodel.as_ref().map(|cmodel| &cmodel.function);
        let mut name = module_name.or(function_name).cloned().unwrap_or_default();
        let mut arguments = format_option("--bench", &path);
        if !variant_name.is_empty() {
            name += &format!(" ({variant_name})");
            arguments.extend(format_option("--variant", &variant_name));
        }
        let has_golden = bench.reference == ReferenceModel::Golden;
        let origin = TargetOrigin::Bench {
            rtl: design,
            cmodel,
            has_golden,
        };
        let target = Target::new(name, arguments, modes, top, origin)?;
        if let Some(rtl) = &bench.rtl {
            check_design(&target)
                .map_err(|error| error.with_context(self.file.format_location(rtl)))?;
        }
        Ok(Variant {
            name: variant_name,
            target,
        })
    }

    /// Returns the settings of the unit in each mode. A file without `[[mode]]` has one mode.
    fn read_modes(&self, bench: &BenchFile, design: Option<&Design>) -> Result<Vec<Settings>> {
        let mut settings = self.read_unit(bench)?;
        if bench.reference == ReferenceModel::Cmodel {
            settings = settings.with_shape_only();
        }
        if let Some(design) = design {
            settings = adapt_unit_to_ports(settings, design)?;
        }
        if bench.modes.is_empty() {
            return Ok(vec![settings]);
        }
        let mut modes = Vec::new();
        for mode in &bench.modes {
            let mut mode_settings = settings.clone();
            mode_settings.apply_table(self.file, &mode.unit)?;
            modes.push(mode_settings);
        }
        Ok(modes)
    }

    fn read_unit(&self, bench: &BenchFile) -> Result<Settings> {
        let location = self.file.format_location(&bench.unit);
        match bench.unit.get_ref() {
            NamesOrTable::Table(table) => Settings::from_table(self.file, table.clone()),
            NamesOrTable::Names(specs) if specs.len() == 1 => {
                Settings::parse_in_directory(&specs[0], self.base_directory)
                    .map_err(|error| error.with_context(location))
            }
            NamesOrTable::Names(specs) => bail!(
                "{location}: `unit` lists {} units, but must be one; use a \
                 [[variant]] table for each",
                specs.len()
            ),
        }
    }

    fn read_topology(&self, rtl: &RtlTable, design: &Design) -> Result<Top> {
        let is_accumulator = design.has_role(Role::Clear) || design.has_role(Role::Last);
        let Some(tile) = &rtl.tile else {
            return Ok(if is_accumulator {
                Top::Accumulator
            } else {
                Top::Dot
            });
        };
        let location = self.file.format_location(tile);
        if is_accumulator {
            bail!("{location}: a tile cannot have the role `clear` or `last`");
        }
        let top = format!("tile:{}", tile.get_ref()).parse::<Top>();
        top.map_err(|error| error.with_context(location))
    }

    fn read_cmodel(&self, table: &Spanned<CmodelTable>) -> Result<UserModel> {
        let Some(function) = table
            .get_ref()
            .function
            .clone()
            .filter(|name| is_identifier(name))
        else {
            let location = self.file.format_location(table);
            bail!("{location}: [cmodel] needs `function`, the name of a C function");
        };
        Ok(UserModel {
            sources: self.read_c_sources(table.get_ref())?,
            function,
        })
    }
}

/// Changes the keys of a unit that depend on which operands `design` has ports for.
fn adapt_unit_to_ports(mut settings: Settings, design: &Design) -> Result<Settings> {
    let has_b = design.has_role(Role::B);
    let has_c = design.has_role(Role::C);
    // The stimulus must omit an operand that the design has no port for.
    if has_b && !has_c {
        settings = settings.with_value(Key::Operands, Operands::Ab);
    } else if has_c && !has_b && settings.build_unit()?.operands != Operands::Ac {
        settings = settings.with_value(Key::Operands, Operands::Ac);
    }
    // A design with a c port adds c even if the stimulus holds c at +0, so the unit's sum must
    // start from +0 too.
    if has_c
        && settings
            .build_unit()
            .is_ok_and(|unit| unit.get_initial_sum() != 0)
    {
        settings = settings.with_value(Key::StartsFromZero, "yes");
    }
    Ok(settings)
}

/// Formats an option as command-line arguments. A value such as `-O2` is joined to `name` by `=`,
/// because it would otherwise be parsed as another option.
fn format_option(name: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') {
        vec![format!("{name}={value}")]
    } else {
        vec![name.into(), value.into()]
    }
}
