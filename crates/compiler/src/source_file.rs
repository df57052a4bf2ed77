//! One file of a library, and linking it with the others.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anymetal_msl::{self as msl, Unit};
use anymetal_reflect::{CompileOptions, Source};

use crate::cache::Key;
use crate::{DiskCache, Result, toolchain};

/// A translation unit, and the key that identifies its contents if they could be serialised.
pub(crate) type KeyedUnit = (Arc<Unit>, Option<Key>);

/// Source with its options. It is compiled at most once, however many files are linked with it.
pub struct SourceFile {
    /// Its text.
    pub source: Source,
    /// How it is compiled.
    pub options: CompileOptions,
    compiled: OnceLock<KeyedUnit>,
    /// The same file with its assertions on, if it has any.
    asserting: OnceLock<Option<Arc<Self>>>,
}

impl SourceFile {
    /// A file that has yet to be compiled.
    pub fn new(source: Source, options: CompileOptions) -> Self {
        Self {
            source,
            options,
            compiled: OnceLock::new(),
            asserting: OnceLock::new(),
        }
    }

    /// The file in which `assert` tests its condition. Without any, that is this one.
    pub fn with_assertions(self: &Arc<Self>) -> Result<Arc<Self>> {
        let cache = DiskCache::from_environment()?;
        let (unit, _) = self.unit(&cache)?;
        let asserting = self.asserting.get_or_init(|| {
            let options = unit
                .may_assert()
                .then(|| msl::with_assertions(&self.options))?;
            Some(Arc::new(Self::new(self.source.clone(), options)))
        });
        Ok(Arc::clone(asserting.as_ref().unwrap_or(self)))
    }

    /// Refuses files of which two define one symbol. Those that were never compiled here are passed
    /// over.
    pub fn check_exports(files: &[Arc<Self>]) -> Result<()> {
        let units = files.iter().filter_map(|file| file.compiled.get());
        providers(&Vec::from_iter(units)).map(drop)
    }

    /// Fails if Apple's compiler would refuse it. A file that was never compiled here passes, since
    /// Apple's compiler is then the judge.
    pub fn check_strictly(&self) -> Result<()> {
        let unit = self.compiled.get();
        Ok(unit.map_or(Ok(()), |(unit, _)| unit.check_strictly())?)
    }

    pub(crate) fn unit(&self, cache: &DiskCache) -> Result<&KeyedUnit> {
        if let Some(known) = self.compiled.get() {
            return Ok(known);
        }
        let (unit, key) = compile(cache, &self.source, &self.options)?;
        Ok(self.compiled.get_or_init(|| (Arc::new(unit), key)))
    }

    /// Its unit, linked with those of `others` that define what it uses. They may include itself.
    pub(crate) fn linked(&self, cache: &DiskCache, others: &[Arc<Self>]) -> Result<KeyedUnit> {
        let own = self.unit(cache)?;
        if others.is_empty() || own.0.imports().next().is_none() {
            return Ok(own.clone());
        }
        let others = others.iter().filter(|&other| !std::ptr::eq(&**other, self));
        let units = [Ok(own)].into_iter().chain(others.map(|it| it.unit(cache)));
        let units = units.collect::<Result<Vec<_>>>()?;
        let providers = providers(&units)?;
        let (mut needed, mut next) = (vec![0], 0);
        while let Some(&user) = needed.get(next) {
            for provider in units[user].0.imports().filter_map(|it| providers.get(it)) {
                if !needed.contains(provider) {
                    needed.push(*provider);
                }
            }
            next += 1;
        }
        if needed.len() == 1 {
            return Ok(own.clone());
        }
        let keys: Option<Vec<_>> = needed.iter().map(|&it| units[it].1).collect();
        let key = keys.map(|keys| Key::of(("linked", keys)));
        let needed = Vec::from_iter(needed.iter().map(|&it| &*units[it].0));
        let unit = cache.get_or_insert(key, || Ok(msl::link(toolchain()?, &needed)?))?;
        Ok((Arc::new(unit), key))
    }
}

/// The position of the unit that defines each symbol.
fn providers<'a>(units: &[&'a KeyedUnit]) -> Result<HashMap<&'a str, usize>> {
    let mut providers = HashMap::new();
    for (position, (unit, _)) in units.iter().enumerate() {
        for symbol in unit.exports() {
            if let Some(earlier) = providers.insert(symbol, position) {
                return Err(msl::duplicate(symbol, [&units[earlier].0, unit]).into());
            }
        }
    }
    Ok(providers)
}

pub(crate) fn compile(
    cache: &DiskCache,
    source: &Source,
    options: &CompileOptions,
) -> Result<(Unit, Option<Key>)> {
    let toolchain = toolchain()?;
    let request = Key::of(("unit", toolchain.identity(), source, options));
    // The key cannot cover the included files, which only compiling reveals. The cached unit lists
    // them with their hashes instead, and they are checked here.
    if let Some(payload) = cache.read(request)
        && let Ok(unit) = postcard::from_bytes::<Unit>(&payload)
        && unit.is_up_to_date(toolchain, options)?
    {
        return Ok((unit, Some(Key::of((request, payload)))));
    }
    let unit = msl::compile(toolchain, source, options)?;
    let payload = postcard::to_stdvec(&unit)
        .ok()
        .inspect(|payload| cache.write(request, payload));
    Ok((unit, payload.map(|payload| Key::of((request, payload)))))
}
