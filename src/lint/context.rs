//! What a rule's conditions and templates can see. Reading an unknown fact fails, which means that there is no finding.

use std::collections::BTreeMap;
use std::sync::Arc;

use minijinja::value::{Object, Serde, from_args};
use minijinja::{Error, ErrorKind, State, Value};

use crate::analysis::Site;
use crate::target::{Hardware, StatedTarget};
use crate::template::EXPRESSIONS;

/// The variables that stay the same throughout a file.
#[derive(Debug, Clone)]
pub(super) struct Context {
    settings: Value,
    limits: Value,
    variant: Value,
}

impl Context {
    pub(super) fn new(
        settings: &BTreeMap<String, serde_json::Value>,
        hardware: Option<Hardware>,
        target: Option<&StatedTarget>,
    ) -> Self {
        let variant = target
            .and_then(|target| target.variant.as_deref())
            .unwrap_or_default();
        let stated = hardware.or_else(|| Hardware::find(variant).filter(|_| !variant.is_empty()));
        let defaults = Hardware::defaults()
            .filter(|default| stated.is_none_or(|stated| stated.backend != default.backend));
        let limits = defaults
            .chain(stated)
            .flat_map(Hardware::limits)
            .map(|limit| (limit.name, limit.bytes.into()));
        let settings = settings
            .iter()
            .map(|(name, value)| (name.replace('-', "_"), Serde(value).into()));
        Self {
            settings: Value::from_object(Facts(settings.collect())),
            limits: Value::from_object(Facts(limits.collect())),
            variant: variant.into(),
        }
    }

    pub(super) fn variables(&self, site: Site) -> Value {
        Value::from_object(Variables {
            site: Value::from_object(Facts(site.facts)),
            context: self.clone(),
        })
    }
}

/// Fills a template, or gives nothing if it needs a fact that is unknown.
pub(super) fn render(source: &str, variables: &Value) -> Result<Option<String>, Error> {
    let text = if source.contains('{') {
        EXPRESSIONS.render_str(source, variables.clone())
    } else {
        Ok(source.to_owned())
    };
    match text {
        Err(error) if error.kind() == ErrorKind::UndefinedError => Ok(None),
        text => Ok(Some(text?.trim().to_owned())),
    }
}

/// Whether the file holds the site's text as it is, and not escaped inside a string.
pub(super) fn is_verbatim(variables: &Value, written: &str) -> bool {
    variables
        .get_attr("site")
        .and_then(|site| site.get_attr("text"))
        .is_ok_and(|text| text.as_str() == Some(written))
}

#[derive(Debug)]
struct Variables {
    site: Value,
    context: Context,
}

impl Object for Variables {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        match key {
            "site" => Some(self.site.clone()),
            "settings" => Some(self.context.settings.clone()),
            "limits" => Some(self.context.limits.clone()),
            "variant" => Some(self.context.variant.clone()),
            _ => None,
        }
    }
}

#[derive(Debug)]
struct Facts<Name>(Vec<(Name, Value)>);

impl<Name: AsRef<str> + std::fmt::Debug + Send + Sync> Object for Facts<Name> {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.get_value_by_str(key.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, key: &str) -> Option<Value> {
        let known = self.0.iter().find(|(name, _)| name.as_ref() == key);
        Some(known.map_or_else(
            || Error::from(ErrorKind::UndefinedError).into(),
            |(_, value)| value.clone(),
        ))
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
        Ok(self.0.iter().any(|(name, _)| name.as_ref() == key).into())
    }
}
