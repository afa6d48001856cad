//! Answers questions about a call that depend on a client's tool names or wording.
//!
//! They are methods and not fields, so that a tool's output is decoded only when a later stage
//! asks.

use std::borrow::Cow;

use crate::event::{Action, Call, CallResult, State, Transcript};
use crate::json::{Records, Text};

/// Words in a tool's name that say that it changes something.
const WRITING: &[&str] = &[
    "write", "edit", "replace", "insert", "patch", "move", "rename", "delete", "remove", "apply",
    "create", "update",
];
/// Words in a tool's name that say that it works on files.
const FILES: &[&str] = &[
    "file",
    "files",
    "symbol",
    "code",
    "content",
    "text",
    "lines",
    "block",
    "patch",
    "diff",
    "regex",
    "notebook",
    "directory",
];
/// Words in a tool's name that say that it runs commands.
const RUNNING: &[&str] =
    &["bash", "shell", "exec", "execute", "terminal", "command", "run", "process"];
/// Words in the name of a tool or of its server that say that it is about tests.
const TESTING: &[&str] =
    &["test", "tests", "testing", "pytest", "jest", "vitest", "rspec", "phpunit"];
/// Words in a tool's name that say that it only reads.
const READING: &[&str] = &["get", "list", "show", "read", "view"];

/// What the name of a tool with unknown effects suggests that it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LikelyEffect {
    None,
    RunsCommands,
    RunsTests,
    WritesFiles,
    Commits,
}

/// Whether a call went to an MCP server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Mcp<'c> {
    No,
    Server(Cow<'c, str>),
    /// The format names an MCP server's tools as it names any other.
    Perhaps,
}

/// The server that a tool belongs to, where the tool's name says so.
pub(crate) fn mcp_server(tool: &str) -> Option<&str> {
    // Gemini CLI joins the server and the tool with one underscore, and other clients with two.
    let (rest, mark) =
        tool.strip_prefix("mcp__").zip(Some("__")).or(tool.strip_prefix("mcp_").zip(Some("_")))?;
    Some(rest.split_once(mark).map_or(rest, |(server, _)| server))
}

impl Transcript<'_> {
    /// True for a plan, a memory or a task list that a client has the agent write in the client's
    /// own folder. `path` is in lower case, with forward slashes.
    pub(crate) fn is_kept_by_client(path: &str) -> bool {
        let parts: Vec<&str> = path.split('/').collect();
        (0..parts.len()).any(|at| match parts[at..] {
            // Claude Code's folder can have any name. It names a project by its path, with dashes.
            ["projects", project, "memory", ..] => {
                project.starts_with('-') || project.contains("--")
            }
            [home, "plans" | "todos" | "tasks" | "teams" | "agent-memory", ..]
                if home.starts_with(".claude") =>
            {
                true
            }
            [".claude", "projects", _, "memory", ..]
            | [".codex", "memories" | "plans", ..]
            | [".gemini", "tmp", ..]
            | [".cursor" | "opencode" | ".opencode", "plans" | "plan", ..]
            | [".copilot", "session-state", ..] => true,
            _ => false,
        })
    }

    /// The new working folder, if the call moved the whole session. Claude Code moves a session
    /// into a git worktree, and out of it, with tools of its own.
    pub(crate) fn moved_to(&self, call: &Call) -> Option<String> {
        let result = call.result.as_ref().filter(|result| result.state == State::Done)?;
        match &*call.tool {
            "ExitWorktree" => self.cwd.clone(),
            "EnterWorktree" => {
                let output = result.output.get();
                let (_, rest) = output.split_once("worktree at ")?;
                let ends = [" on branch ", ". ", "\n"].iter().filter_map(|end| rest.find(end));
                let folder = &rest[..ends.min().unwrap_or(rest.len())];
                Some(folder.trim_end_matches('.').to_owned())
            }
            _ => None,
        }
    }

    pub(crate) fn mcp<'c>(&self, call: &'c Call) -> Mcp<'c> {
        let tool = &*call.tool;
        if let Some(server) = mcp_server(tool) {
            return Mcp::Server(server.into());
        }
        if let ("mcpToolCall", Text::Escaped(input)) = (tool, &call.input) {
            let mut records = Records::new(input);
            let server = records.next_whole().and_then(|it| it.get("providerIdentifier").string());
            return Mcp::Server(server.unwrap_or_else(|| "unnamed".to_owned()).into());
        }
        let client = self.client.as_deref().unwrap_or_default();
        // Its earlier versions used two underscores and no prefix.
        if client.starts_with("gemini")
            && let Some((server, _)) = tool.split_once("__")
        {
            return Mcp::Server(server.into());
        }
        let marks_mcp =
            matches!(self.format, "copilot" | "antigravity" | "openhands" | "swe-agent")
                || ["claude", "codex", "cursor"].iter().any(|it| client.starts_with(it));
        let may_be_mcp = matches!(call.action, Action::Other) && tool.contains(['_', '-']);
        if may_be_mcp && !marks_mcp { Mcp::Perhaps } else { Mcp::No }
    }

    /// The skill or custom command that a prompt calls by name. Claude Code's stream lists those
    /// that it offers, and shows neither the prompt nor the text that the command loads.
    pub(crate) fn skill_called_by(&self, prompt: &Text<'_>) -> Option<String> {
        let head = prompt.head(200);
        let name = head.strip_prefix('/')?.split(char::is_whitespace).next()?;
        let is_listed = |list: &str| !name.is_empty() && list.split(',').any(|it| it == name);
        // A command that the client handles alone, such as `/context`, makes no request.
        let is_prompt = is_listed(&self.slash_commands) && self.metrics.startup_tokens.is_some();
        (is_listed(&self.setup.skills) || is_prompt).then(|| name.to_owned())
    }
}

impl Call<'_> {
    /// True for the tools whose shell stays where a `cd` leaves it. Others start anew with each
    /// call.
    pub(crate) fn keeps_folder(&self) -> bool {
        matches!(&*self.tool, "Bash" | "PowerShell" | "bash_command" | "execute_bash")
    }

    /// True when the client answered that it has no such tool.
    pub(crate) fn names_missing_tool(&self) -> bool {
        self.result.as_ref().is_some_and(|result| {
            result.state == State::Error
                && result.output.head(120).contains("No such tool available")
        })
    }

    pub(crate) fn likely_effect(&self) -> LikelyEffect {
        let name = snake_case(self.tool.rsplit("__").next().unwrap_or_default());
        let says = |words: &[&str]| name.split(['_', '-', '.']).any(|word| words.contains(&word));
        let server_says_tests = || {
            let server =
                self.tool.rsplit_once("__").map_or("", |(server, _)| server).to_lowercase();
            server.split(['_', '-', '.']).any(|word| TESTING.contains(&word))
        };
        if says(READING) || says(&["browser"]) {
            LikelyEffect::None
        } else if (says(RUNNING) && (says(TESTING) || server_says_tests()))
            || (name.rsplit(['_', '-', '.']).next().is_some_and(|last| TESTING.contains(&last))
                && !says(WRITING)
                && !says(&["find", "search", "generate", "discover"]))
        {
            LikelyEffect::RunsTests
        } else if says(RUNNING) {
            LikelyEffect::RunsCommands
        } else if says(WRITING) && (says(FILES) || !name.contains('_')) {
            LikelyEffect::WritesFiles
        } else if says(&["commit"]) {
            LikelyEffect::Commits
        } else {
            LikelyEffect::None
        }
    }
}

impl CallResult<'_> {
    /// True when the client says that it took its shell back to the working folder.
    pub(crate) fn resets_folder(&self) -> bool {
        self.output.contains("Shell cwd was reset")
    }

    /// The file that the client names in place of an output that is too long or still being
    /// written.
    pub(crate) fn output_file(&self) -> Option<String> {
        let output = self.output.get();
        let (_, rest) =
            ["saved to: ", "written to: "].iter().find_map(|it| output.split_once(it))?;
        rest.split_whitespace().next().map(|path| path.trim_end_matches('.').to_owned())
    }

    /// What a reading tool showed of a file, without the number that it puts before each line.
    pub(crate) fn file_text(&self) -> String {
        let output = self.output.get();
        let plain = crate::text::without_colour(&output);
        plain.lines().map(without_line_number).collect::<Vec<_>>().join("\n")
    }
}

fn without_line_number(line: &str) -> &str {
    let rest = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit());
    let has_number = rest.len() < line.trim_start().len();
    let text = ["\t", "→", "| ", ": "].iter().find_map(|mark| rest.strip_prefix(mark));
    text.filter(|_| has_number).unwrap_or(line)
}

fn snake_case(name: &str) -> String {
    let letters = name.char_indices().flat_map(|(at, c)| {
        [(at > 0 && c.is_ascii_uppercase()).then_some('_'), Some(c.to_ascii_lowercase())]
    });
    letters.flatten().collect()
}
