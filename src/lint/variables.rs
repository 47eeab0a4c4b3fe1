//! What a rule's conditions and templates can see. Reading an unknown fact fails, which means that
//! there is no finding.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use minijinja::value::{Object, Serde, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use crate::target::Hardware;
use crate::template::EXPRESSIONS;

/// The variables that stay the same throughout a file.
#[derive(Debug, Clone)]
pub(super) struct FileVariables {
    settings: Value,
    limits: Value,
    variant: Value,
    family: Value,
}

impl FileVariables {
    pub(super) fn new(
        settings: &BTreeMap<String, serde_json::Value>,
        hardware: Option<Hardware>,
        variant: Option<String>,
    ) -> Self {
        let mut named = Vec::new();
        for (name, value) in settings {
            named.push((setting_name(name), Serde(value).into()));
        }
        let family = hardware.map(|hardware| hardware.family);
        Self {
            settings: Value::from_object(Facts(named)),
            limits: Value::from_object(limits(hardware)),
            // Empty rather than unknown, so that `variant != "sm_90a"` holds when no chip is stated.
            variant: variant.unwrap_or_default().into(),
            family: family.unwrap_or_default().into(),
        }
    }

    pub(super) fn with_site(&self, facts: Vec<(&'static str, Value)>) -> Value {
        Value::from_object(Variables {
            site: Value::from_object(Facts(facts)),
            file: self.clone(),
        })
    }
}

/// The name by which rules read a key of `[lint.settings]`.
pub(super) fn setting_name(key: &str) -> String {
    // TOML keys are often written with hyphens, which a condition would read as minus signs.
    key.replace('-', "_")
}

/// Fills a template, or gives nothing if it needs a fact that is unknown.
pub(super) fn fill(template: &str, variables: &Value) -> Result<Option<String>, Error> {
    // Many messages are plain text, and compiling one costs more than the rest of a finding.
    if !template.contains('{') {
        return Ok(Some(template.trim().to_owned()));
    }
    match EXPRESSIONS.render_str(template, variables.clone()) {
        Ok(text) => Ok(Some(text.trim().to_owned())),
        Err(error) if error.kind() == ErrorKind::UndefinedError => Ok(None),
        Err(error) => Err(error),
    }
}

/// The site's text, as the analyser read it.
pub(super) fn site_text(variables: &Value) -> Option<Value> {
    let site = variables.get_attr("site").ok()?;
    site.get_attr("text").ok()
}

fn limits(stated: Option<Hardware>) -> Facts<&'static str> {
    // The stated chip goes first, since the first limit of a name is the one that is read.
    let mut chips = Vec::from_iter(stated);
    for default in Hardware::defaults() {
        // A project may have kernels for two backends, and name the chip of only one.
        if stated.is_none_or(|stated| stated.backend != default.backend) {
            chips.push(default);
        }
    }
    let mut limits = Vec::new();
    for limit in chips.into_iter().flat_map(Hardware::limits) {
        limits.push((limit.name, limit.bytes.into()));
    }
    Facts(limits)
}

#[derive(Debug)]
struct Variables {
    site: Value,
    file: FileVariables,
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let value = match key {
            "site" => &self.site,
            "settings" => &self.file.settings,
            "limits" => &self.file.limits,
            "variant" => &self.file.variant,
            "family" => &self.file.family,
            _ => return None,
        };
        Some(value.clone())
    }
}

/// A few named values. There are too few for a map to pay.
#[derive(Debug)]
struct Facts<Name>(Vec<(Name, Value)>);

impl<Name: AsRef<str>> Facts<Name> {
    fn find(&self, key: &str) -> Option<&Value> {
        self.0
            .iter()
            .find(|(name, _)| name.as_ref() == key)
            .map(|(_, value)| value)
    }
}

impl<Name: AsRef<str> + Debug + Send + Sync> Object for Facts<Name> {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        match self.find(key) {
            Some(value) => Some(value.clone()),
            // A plain "undefined" would pass `!=` and `not in`; this value fails wherever it is used.
            None => Some(Error::from(ErrorKind::UndefinedError).into()),
        }
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        arguments: &[Value],
    ) -> Result<Value, Error> {
        if method != "has" {
            return Err(ErrorKind::UnknownMethod.into());
        }
        let (key,): (&str,) = from_args(arguments)?;
        Ok(self.find(key).is_some().into())
    }
}
