//! What a node does with its state file when it starts.

use std::{
    ffi::OsString,
    fs::File,
    io::{self, BufReader, ErrorKind},
    path::{self, Path, PathBuf},
};

use prometheus_client::metrics::counter::Counter;
use tokenweir::{Limiter, LimiterBuilder, Shared, kind::Registry};

use super::{
    BRIEF_USAGE_MS, Choice, Saver, WAYS_OUT,
    file::{StateFile, is_something_else},
    format::{ReadError, Reader},
    place,
    saver::save,
};
use crate::{ServerBuilder, StartError, config::off_thread};

/// What it takes to open a server's state file.
pub(crate) struct Opening {
    /// `None` for the usual place.
    chosen: Option<PathBuf>,
    port: u16,
    config: OsString,
    /// The config and the decision log, which an empty or unused file could be mistaken for.
    other_files: Vec<PathBuf>,
    registry: Registry,
}

enum Trouble {
    /// The node may go on without a file, if its rules keep usage only briefly.
    Unwritable(io::Error),
    Refused(String),
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::Unwritable(error)
    }
}

/// What a state file holds, as far as its start tells.
enum Contents {
    Nothing,
    Damaged,
    Pages(Reader<BufReader<File>>),
}

impl Opening {
    /// `None` if the server is to have no state file.
    pub(crate) fn of(settings: &ServerBuilder) -> Result<Option<Self>, StartError> {
        let (port, is_in_memory) = (settings.address.port(), settings.store.is_memory());
        let chosen = match &settings.state_file {
            Choice::File(_) if !is_in_memory => {
                let cause = "--state-file is for a node in memory, and --store keeps its own state";
                return Err(StartError::unusable(cause));
            }
            Choice::File(path) => Some(path.clone()),
            Choice::Usual if is_in_memory && port == 0 => {
                tracing::warn!(
                    "on port 0, usage is lost at a restart unless --state-file is given"
                );
                return Ok(None);
            }
            Choice::Usual if is_in_memory => None,
            Choice::Usual | Choice::None => return Ok(None),
        };
        let config = settings.config.lasting_name();
        let other_files = settings.decision_log.iter().cloned().chain([(&config).into()]).collect();
        Ok(Some(Self { chosen, port, config, other_files, registry: settings.registry.clone() }))
    }

    /// Builds the limiter, with the states in the file. `errors` counts the saves that fail.
    pub(crate) async fn build(
        self,
        builder: LimiterBuilder,
        errors: Counter,
    ) -> Result<(Limiter<Shared>, Saver), StartError> {
        off_thread(move || self.build_now(builder, errors)).await
    }

    fn build_now(
        &self,
        mut builder: LimiterBuilder,
        errors: Counter,
    ) -> Result<(Limiter<Shared>, Saver), StartError> {
        let path = self.path();
        let name = path.as_ref().map_or(String::new(), |path| format!(" {}", path.display()));
        if let Ok(path) = &path {
            builder = builder.saved_as(path.as_os_str().as_encoded_bytes());
        }
        let opened = path.map_err(Trouble::from).and_then(|path| self.open(path));
        if let Ok((_, Contents::Pages(reader))) = &opened {
            builder = builder.resume_from(reader.saved_at);
        }
        let limiter: Limiter<Shared> = builder.build().into();
        let policy = limiter.policy();
        let file = match opened.and_then(|(file, contents)| self.load(file, contents, &limiter)) {
            Ok(file) => Some(file),
            Err(Trouble::Refused(cause)) => {
                let problem = format!("cannot use the state file{name}, since {cause}: {WAYS_OUT}");
                return Err(StartError::unusable(problem));
            }
            Err(Trouble::Unwritable(cause)) => {
                let problem = format!("cannot write the state file{name} ({cause})");
                if let Some(rule) = policy.rule_outlasting(BRIEF_USAGE_MS) {
                    return Err(StartError::unusable(format!(
                        "{problem}, and `{}` keeps usage for over a minute: {WAYS_OUT}",
                        rule.name
                    )));
                }
                tracing::warn!("{problem}, so a restart loses up to a minute of usage");
                None
            }
        };
        Ok((limiter.clone(), Saver::new(limiter, file, errors)))
    }

    fn path(&self) -> io::Result<PathBuf> {
        match &self.chosen {
            // A link stays a link.
            Some(path) => path.canonicalize().or_else(|_| path::absolute(path)),
            None => Ok(place::default_folder()?.join(place::default_name(self.port, &self.config))),
        }
    }

    fn open(&self, path: PathBuf) -> Result<(StateFile, Contents), Trouble> {
        let is_this = |other: &PathBuf| other.canonicalize().is_ok_and(|other| other == path);
        if self.chosen.is_none() {
            path.parent().map(place::make_folder).transpose()?;
        } else if self.other_files.iter().any(is_this) || is_something_else(&path)? {
            return Err(Trouble::Refused("that is not a state file, and is left as it is".into()));
        }
        let (file, was_used) = StateFile::claim(path)?;
        let contents = read_start(&file.path, was_used)?;
        Ok((file, contents))
    }

    /// The pages before any damage are taken in, since each has its own checksum.
    fn load(
        &self,
        file: StateFile,
        contents: Contents,
        limiter: &Limiter<Shared>,
    ) -> Result<StateFile, Trouble> {
        let is_new = matches!(contents, Contents::Nothing);
        let is_damaged = match contents {
            Contents::Nothing => false,
            Contents::Damaged => true,
            Contents::Pages(reader) => match self.restore(reader, limiter) {
                Err(ReadError::Io(error)) => return Err(error.into()),
                outcome => outcome.is_err(),
            },
        };
        let (path, keys) = (file.path.display(), limiter.key_count());
        if is_damaged {
            let aside = file.set_aside()?;
            let moved_to = aside.display();
            tracing::error!(%path, %moved_to, keys, "the state file is damaged, and is set aside");
        }
        if is_new || is_damaged {
            save(limiter, &file)?;
        }
        tracing::info!(%path, keys, "keeping usage in a state file");
        Ok(file)
    }

    fn restore(
        &self,
        mut reader: Reader<BufReader<File>>,
        limiter: &Limiter<Shared>,
    ) -> Result<(), ReadError> {
        let mut left_out = 0;
        while let Some(page) = reader.next_page()? {
            left_out += limiter.restore(page, &self.registry).map_err(|_| ReadError::Damaged)?;
        }
        if left_out > 0 {
            tracing::warn!(
                left_out,
                "the state file has states that no kind of rule here can read"
            );
        }
        Ok(())
    }
}

fn read_start(path: &Path, was_used: bool) -> Result<Contents, Trouble> {
    let input = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Contents::Nothing),
        opened => opened?,
    };
    // Someone may have made an empty file for the node to use.
    if !was_used && input.metadata()?.len() == 0 {
        return Ok(Contents::Nothing);
    }
    match Reader::begin(BufReader::new(input)) {
        Ok(reader) => Ok(Contents::Pages(reader)),
        Err(ReadError::Damaged) => Ok(Contents::Damaged),
        Err(ReadError::Io(error)) => Err(error.into()),
        Err(newer @ ReadError::Newer(_)) => Err(Trouble::Refused(newer.to_string())),
    }
}
