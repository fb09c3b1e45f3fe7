//! `tokenweir serve`, with real proxies, gRPC clients and databases.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod admin_command;
mod bad_input;
mod config_database;
mod config_file;
mod database_upgrade;
mod deciding;
mod decision_log;
mod deployment;
mod envoy;
mod forward_auth;
mod in_flight;
mod keys;
mod matching;
mod max_keys;
mod operations;
mod outcomes;
mod playground;
mod postgres;
mod postgres_login;
mod proxies;
mod random_cases;
mod shared_store;
mod state_file;
mod support;
mod tls;
mod traffic;
mod trust;
