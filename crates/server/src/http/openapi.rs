//! The OpenAPI document. Its schemas are generated from the types that the routes read and write.

use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};
use tokenweir::Decision;

use super::{
    Problem,
    check_body::Fields,
    clients::Client,
    config::{SECTIONS, Saved},
};
use crate::{config::Version, node::API_TOKEN_HEADER};

pub(super) fn document() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let settings = settings.with(|it| it.definitions_path = "/components/schemas".into());
    let mut api = Api { schemas: settings.into_generator(), paths: json!({}) };
    api.add_deciding();
    api.add_forward_auth();
    api.add_admin();
    for (path, name, summary) in [
        ("/healthz", "health", "Whether the node is alive"),
        ("/readyz", "readiness", "Whether the node can decide"),
        ("/metrics", "metrics", "Prometheus metrics"),
        ("/openapi.json", "openapi", "This document"),
    ] {
        api.add("get", path, name, summary, json!([]))["responses"]["200"] = answer(summary, None);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "tokenweir", "version": env!("CARGO_PKG_VERSION") },
        "paths": api.paths,
        "components": {
            "schemas": api.schemas.take_definitions(true),
            "securitySchemes": {
                "adminToken": { "type": "http", "scheme": "bearer" },
                "apiToken": { "type": "apiKey", "in": "header", "name": API_TOKEN_HEADER },
            },
        },
    })
}

struct Api {
    schemas: SchemaGenerator,
    paths: Value,
}

impl Api {
    fn add_deciding(&mut self) {
        let explain = json!([parameter("query", "explain", "boolean", "Adds each rule's part")]);
        let (request, decision) = (self.json::<Fields<'_, '_>>(), self.json::<Decision>());
        let check = self.deciding("post", "/v1/check", "check", "Decide a request");
        (check["parameters"], check["requestBody"]) = (explain.clone(), body(&request));
        check["responses"]["200"] = answer("The decision, allowed or not", Some(&decision));

        let (requests, decisions) =
            (self.json::<Vec<Fields<'_, '_>>>(), self.json::<Vec<Decision>>());
        let batch =
            self.deciding("post", "/v1/check/batch", "checkBatch", "Decide requests in order");
        (batch["parameters"], batch["requestBody"]) = (explain, body(&requests));
        batch["responses"]["200"] = answer("A decision for each request", Some(&decisions));

        let give_back = self.deciding("post", "/v1/give-back", "giveBack", "Give a cost back");
        give_back["requestBody"] = body(&request);
        give_back["responses"]["204"] = answer("Usage is lowered", None);

        let release = self.deciding("delete", "/v1/leases/{id}", "release", "Release a lease");
        release["parameters"] =
            json!([parameter("path", "id", "string", "A decision's `leaseId`")]);
        release["responses"]["204"] = answer("The lease holds nothing now", None);
    }

    fn add_forward_auth(&mut self) {
        let auth = self.deciding("get", "/v1/auth", "forwardAuth", "Decide for a proxy");
        auth["description"] = "`attr.NAME=VALUE` in the query adds an attribute.".into();
        auth["parameters"] = json!([
            parameter("header", "X-Client-Id", "string", "The client"),
            parameter("header", "X-Forwarded-For", "string", "Its last address is the `ip`"),
            parameter("header", "X-Forwarded-Method", "string", "The method"),
            parameter("header", "X-Forwarded-Uri", "string", "The path"),
            parameter("query", "deny", "integer", "403, to get that in place of 429"),
        ]);
        for (status, meaning) in [
            ("200", "Allowed, after any delay"),
            ("429", "Rate-limited"),
            ("403", "An unknown client, or rate-limited under `deny=403`"),
            ("503", "The store is unavailable"),
        ] {
            auth["responses"][status] = answer(meaning, None);
        }
    }

    fn add_admin(&mut self) {
        let (client, saved) = (self.json::<Client>(), self.json::<Saved>());
        let (versions, entry) = (self.json::<Vec<Version>>(), self.json::<serde_json::Map<_, _>>());
        let text =
            json!({ "text/plain": { "schema": { "type": "string" } }, "application/json": {} });
        let saved = answer("The edit is stored and in force. `ETag` is the new tag", Some(&saved));
        let if_match = parameter("header", "If-Match", "string", "The `ETag` that was edited");

        let show =
            self.admin("get", "/v1/clients/{id}", "getClient", "A client's stats and levels");
        show["parameters"] = json!([parameter("path", "id", "string", "The client")]);
        show["responses"]["200"] = answer("The client", Some(&client));

        let show = self.admin("get", "/v1/config", "getConfig", "The config in force");
        show["responses"]["200"] = answer("Its text, with an `ETag`", Some(&text));
        let put = self.admin("put", "/v1/config", "putConfig", "Replace the config");
        (put["parameters"], put["requestBody"]) = (json!([if_match]), body(&text));
        put["responses"]["200"] = saved.clone();

        for section in SECTIONS {
            let path = format!("/v1/config/{section}/{{name}}");
            let name = parameter("path", "name", "string", "The entry's name");
            let id = |verb| format!("{verb}{}{}Entry", section[..1].to_uppercase(), &section[1..]);
            let show = self.admin("get", &path, &id("get"), "One entry of a JSON policy");
            show["parameters"] = json!([name]);
            show["responses"]["200"] = answer("Its text, with the config's `ETag`", Some(&entry));
            let put = self.admin("put", &path, &id("put"), "Add or replace one entry");
            (put["parameters"], put["requestBody"]) = (json!([name, if_match]), body(&entry));
            put["responses"]["200"] = saved.clone();
            let delete = self.admin("delete", &path, &id("delete"), "Delete one entry");
            delete["parameters"] = json!([name, if_match]);
            delete["responses"]["204"] = answer("The edit is stored and in force", None);
        }

        let list = self.admin("get", "/v1/config/versions", "listVersions", "The stored versions");
        list["parameters"] = json!([parameter("query", "before", "integer", "Only older ones")]);
        list["responses"]["200"] = answer("Up to 1,000, the newest first", Some(&versions));
        let show = self.admin("get", "/v1/config/versions/{n}", "getVersion", "One stored version");
        show["parameters"] = json!([parameter("path", "n", "integer", "Its number")]);
        show["responses"]["200"] = answer("Its text", Some(&text));
    }

    fn deciding(&mut self, method: &str, path: &str, id: &str, summary: &str) -> &mut Value {
        self.add(method, path, id, summary, json!([{}, { "apiToken": [] }]))
    }

    fn admin(&mut self, method: &str, path: &str, id: &str, summary: &str) -> &mut Value {
        self.add(method, path, id, summary, json!([{ "adminToken": [] }]))
    }

    fn add(
        &mut self,
        method: &str,
        path: &str,
        id: &str,
        summary: &str,
        security: Value,
    ) -> &mut Value {
        let schema = self.schemas.subschema_for::<Problem>();
        let problem = json!({ "application/problem+json": { "schema": schema } });
        let responses = json!({ "default": answer("The call was refused", Some(&problem)) });
        let operation = &mut self.paths[path][method];
        *operation = json!({ "operationId": id, "summary": summary, "security": security, "responses": responses });
        operation
    }

    fn json<T: JsonSchema>(&mut self) -> Value {
        json!({ "application/json": { "schema": self.schemas.subschema_for::<T>() } })
    }
}

fn parameter(place: &str, name: &str, sort: &str, about: &str) -> Value {
    let (required, schema) = (place == "path", json!({ "type": sort }));
    json!({ "in": place, "name": name, "description": about, "required": required, "schema": schema })
}

fn body(content: &Value) -> Value {
    json!({ "required": true, "content": content })
}

fn answer(about: &str, content: Option<&Value>) -> Value {
    match content {
        Some(content) => json!({ "description": about, "content": content }),
        None => json!({ "description": about }),
    }
}
