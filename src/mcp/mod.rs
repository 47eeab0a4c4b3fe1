//! The MCP server: the tools, and the skills themselves through the Skills extension.

mod tools;

use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, GetSkillRequestParams,
    GetSkillResult, Implementation, ListResourcesResult, ListSkillsResult, ListToolsResult,
    PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::config::Project;
use crate::error::{Error, Result};
use crate::registry::Registry;
use crate::search::{Filter, Index, Record};
use crate::skill::{self, Skill};
use crate::{fs, text};

const PAGE: usize = 100;
const FILE_LIMIT: u64 = 16 * fs::MIB;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

struct Server {
    from: Vec<PathBuf>,
}

type Reply<T> = Result<T, ErrorData>;

pub fn serve(from: Vec<PathBuf>) -> Result<()> {
    Registry::new(&Project::find()?, &from)?;
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?
        .block_on(async {
            let service = Server { from }
                .serve(rmcp::transport::stdio())
                .await
                .map_err(Error::new)?;
            service.waiting().await.map(drop).map_err(Error::new)
        })
}

impl Server {
    /// Opened for each request, so that a skill which is added meanwhile is there.
    fn index(&self, project: &Project) -> Result<Index> {
        Index::open(&Registry::new(project, &self.from)?)
    }

    /// One page of the skills, as `key`. The extension can only address names that follow the specification.
    fn page(
        &self,
        request: Option<PaginatedRequestParams>,
        key: &str,
        entry: impl Fn(&Index, &Record) -> Result<Value>,
    ) -> Result<Value> {
        let after = request
            .and_then(|request| request.cursor)
            .unwrap_or_default();
        let index = self.index(&Project::find()?)?;
        let mut records = index.all(&Filter::default())?;
        records.retain(|record| skill::is_standard_name(&record.name) && record.name > after);
        records.dedup_by(|a, b| a.name == b.name);
        let entries = records
            .iter()
            .take(PAGE)
            .map(|record| entry(&index, record))
            .collect::<Result<Vec<_>>>()?;
        Ok(
            json!({key: entries, "nextCursor": (records.len() > PAGE).then(|| &records[PAGE - 1].name)}),
        )
    }

    /// The skill and the file that `skill://name/file` means.
    fn resolve(&self, uri: &str) -> Result<(Skill, PathBuf)> {
        let (name, file) = uri
            .strip_prefix("skill://")
            .and_then(|rest| rest.split_once('/'))
            .ok_or_else(|| Error::new(format!("`{uri}` is not a skill's file")))?;
        let skill = self.index(&Project::find()?)?.find(name)?;
        let file = if file == skill::FILE_NAME {
            entry_file(&skill)
        } else {
            percent_decode_str(file)
                .decode_utf8_lossy()
                .into_owned()
                .into()
        };
        Ok((skill, file))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_resources().enable_skills().build())
            .with_server_info(Implementation::new("skills", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                "Before you write a compute kernel, call `render` with the task. Call `lint` on what you wrote.",
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Reply<ListToolsResult> {
        reply(Ok(json!({"tools": tools::list()})))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Reply<CallToolResponse> {
        Ok(
            match self.call(&request.name, request.arguments.unwrap_or_default().into()) {
                Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]),
                Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
            }
            .into(),
        )
    }

    async fn list_skills(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Reply<ListSkillsResult> {
        reply(self.page(request, "skills", |index, record| {
            Ok(describe(&index.find(&record.name)?))
        }))
    }

    async fn get_skill(
        &self,
        request: GetSkillRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Reply<GetSkillResult> {
        reply(self.resolve(&request.uri).and_then(|(skill, file)| {
            if file == entry_file(&skill) {
                Ok(json!({"skill": describe(&skill)}))
            } else {
                Err(Error::new("a skill's address ends in `SKILL.md`"))
            }
        }))
    }

    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Reply<ListResourcesResult> {
        let resource = |_: &Index, record: &Record| {
            Ok(
                json!({"uri": uri(&record.name, skill::FILE_NAME.as_ref()), "name": record.name, "description": record.description, "mimeType": "text/markdown"}),
            )
        };
        reply(self.page(request, "resources", resource))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Reply<ReadResourceResponse> {
        let contents = self.resolve(&request.uri).and_then(|(skill, file)| skill.location.read(&file, FILE_LIMIT)).map(|bytes| match String::from_utf8(bytes) {
            Ok(text) => json!({"contents": [{"uri": request.uri, "text": text}]}),
            Err(binary) => json!({"contents": [{"uri": request.uri, "blob": base64::Engine::encode(&base64::prelude::BASE64_STANDARD, binary.as_bytes())}]}),
        });
        reply::<ReadResourceResult>(contents).map(Into::into)
    }
}

/// Skills can change at any moment, so no answer may be cached.
fn reply<T: DeserializeOwned>(result: Result<Value>) -> Reply<T> {
    let mut value = result.map_err(|error| ErrorData::invalid_params(error.to_string(), None))?;
    (value["resultType"], value["ttlMs"], value["cacheScope"]) =
        ("complete".into(), 0.into(), "private".into());
    serde_json::from_value(value)
        .map_err(|error| ErrorData::internal_error(error.to_string(), None))
}

fn entry_file(skill: &Skill) -> PathBuf {
    skill.location.file().file_name().unwrap_or_default().into()
}

fn uri(name: &str, file: &Path) -> String {
    format!(
        "skill://{name}/{}",
        utf8_percent_encode(&file.to_string_lossy(), ESCAPED)
    )
}

fn describe(skill: &Skill) -> Value {
    let resource = |file: PathBuf| {
        let bytes = skill.location.read(&file, FILE_LIMIT).ok()?;
        let name = if file == entry_file(skill) {
            skill::FILE_NAME.as_ref()
        } else {
            file.as_path()
        };
        Some(
            json!({"uri": uri(&skill.name, name), "digest": format!("sha256:{}", text::sha256([&bytes])), "size": bytes.len()}),
        )
    };
    let resources: Vec<_> = skill
        .location
        .files("")
        .into_iter()
        .filter_map(resource)
        .collect();
    json!({"uri": uri(&skill.name, skill::FILE_NAME.as_ref()), "frontmatter": skill.front_matter, "resources": resources})
}
