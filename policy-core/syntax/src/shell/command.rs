//! The commands of a script, with as much structure as it takes to follow their input and output.

use std::collections::VecDeque;

use super::lexer::{Kind, Lexer};

/// Commands that nest more deeply are not parsed, which bounds the stack.
const MAX_DEPTH: usize = 32;
/// What only separates one command from the next. Which of them runs is not kept.
const SEPARATORS: [&str; 10] = ["\n", ";", "&", "&&", "||", "!", "then", "elif", "else", "do"];
const ENDS_OF_ARM: [&str; 4] = [";;", ";&", ";;&", "esac"];

/// A command. Its words are as they are written.
#[derive(Debug)]
pub struct Command<'a> {
    /// What it is made of.
    pub form: Form<'a>,
    /// In the order in which they apply.
    pub redirections: Vec<Redirection<'a>>,
}

/// The kinds of command.
#[derive(Debug)]
pub enum Form<'a> {
    /// Assignments, and then a program with its arguments.
    Simple(Vec<&'a str>),
    /// Commands that each read what the one before prints.
    Pipeline(Vec<Command<'a>>),
    /// Commands that share their input and output: a group, a subshell, a condition or a loop.
    Compound(Vec<Command<'a>>),
    /// A loop's variable, the words that it takes, and the body.
    For(&'a str, Vec<&'a str>, Vec<Command<'a>>),
    /// A function's name and body.
    Function(&'a str, Box<Command<'a>>),
}

/// `2>&1`, `< file` or a here-document.
#[derive(Debug)]
pub struct Redirection<'a> {
    /// What is written before the operator, such as `2`. It is mostly empty.
    pub descriptor: &'a str,
    /// Such as `>`, `>&` or `<<`.
    pub operator: &'a str,
    /// The word after the operator.
    pub target: &'a str,
    /// A here-document's body, and whether it expands.
    pub body: Option<(&'a str, bool)>,
}

enum Item<'a> {
    Word(&'a str),
    Operator(&'a str),
    /// The descriptor and the operator of a redirection.
    Arrow(&'a str, &'a str),
}

#[derive(Default)]
struct Parser<'a> {
    items: VecDeque<Item<'a>>,
    bodies: VecDeque<(&'a str, bool)>,
    depth: usize,
}

/// The commands of `script`. `None` if something in it is left open or out of place, or nests too deeply.
pub fn parse(script: &str) -> Option<Vec<Command<'_>>> {
    let (mut parser, mut lexer, mut word_start) = (Parser::default(), Lexer::new(script.as_bytes()), None);
    while let Some(token) = lexer.next() {
        if matches!(token.kind, Kind::Literal | Kind::Escape | Kind::Variable | Kind::Open(_)) {
            word_start.get_or_insert(token.range.start);
            if let Kind::Open(_) = token.kind {
                lexer.close()?;
            }
            continue;
        }
        let mut word = word_start.take().map(|start| &script[start..token.range.start]);
        let text = &script[token.range];
        let is_arrow = token.kind == Kind::Operator && text.contains(['<', '>']);
        let descriptor = word.take_if(|word| is_arrow && word.bytes().all(|byte| byte.is_ascii_digit()));
        parser.items.extend(word.map(Item::Word));
        match token.kind {
            _ if is_arrow => parser.items.push_back(Item::Arrow(descriptor.unwrap_or(""), text)),
            Kind::Operator => parser.items.push_back(Item::Operator(text)),
            Kind::Body { expands } => parser.bodies.push_back((text, expands)),
            _ => {}
        }
    }
    parser.items.extend(word_start.map(|start| Item::Word(&script[start..])));
    // No operator is empty, so this one can mark the end.
    parser.items.push_back(Item::Operator(""));
    Some(parser.list(&[""])?.0)
}

impl<'a> Parser<'a> {
    /// Takes the next word or operator, if it is one of `wanted`.
    fn take(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let &(Item::Word(text) | Item::Operator(text)) = self.items.front()? else { return None };
        self.items.pop_front_if(|_| wanted.contains(&text)).map(|_| text)
    }

    fn skip(&mut self, unwanted: &[&str]) {
        while self.take(unwanted).is_some() {}
    }

    fn word(&mut self) -> Option<&'a str> {
        let &Item::Word(word) = self.items.front()? else { return None };
        self.items.pop_front().map(|_| word)
    }

    /// The commands up to one of `ends`, and that end.
    fn list(&mut self, ends: &[&str]) -> Option<(Vec<Command<'a>>, &'a str)> {
        let mut commands = Vec::new();
        loop {
            self.skip(&SEPARATORS);
            if let Some(end) = self.take(ends) {
                return Some((commands, end));
            }
            if self.take(&["time"]).is_some() {
                self.skip(&["-p"]);
                continue;
            }
            let mut stages = vec![self.command()?];
            while self.take(&["|", "|&"]).is_some() {
                self.skip(&["\n"]);
                stages.push(self.command()?);
            }
            commands.push(Command { form: Form::Pipeline(stages), redirections: Vec::new() });
        }
    }

    fn command(&mut self) -> Option<Command<'a>> {
        self.depth = Some(self.depth + 1).filter(|&depth| depth <= MAX_DEPTH)?;
        let mut form = match self.take(&["(", "{", "if", "while", "until", "for", "select", "case", "[["]) {
            Some("(") => Form::Compound(self.list(&[")"])?.0),
            Some("{") => Form::Compound(self.list(&["}"])?.0),
            Some("if") => Form::Compound(self.list(&["fi"])?.0),
            Some("while" | "until") => Form::Compound(self.list(&["done"])?.0),
            Some("case") => self.case()?,
            Some("[[") => {
                // In here, `<`, `&&` and parentheses belong to the test.
                while !matches!(self.items.pop_front()?, Item::Word("]]")) {}
                Form::Compound(Vec::new())
            }
            Some(_) => self.for_loop()?,
            None if self.take(&["function"]).is_some() => self.function()?,
            None if matches!(
                (self.items.front(), self.items.get(1)),
                (Some(Item::Word(_)), Some(Item::Operator("(")))
            ) =>
            {
                self.function()?
            }
            None => Form::Simple(Vec::new()),
        };
        let mut redirections = Vec::new();
        loop {
            if let Form::Simple(words) = &mut form {
                words.extend(std::iter::from_fn(|| self.word()));
            }
            let Some(&Item::Arrow(descriptor, operator)) = self.items.front() else { break };
            self.items.pop_front();
            let body = self.bodies.pop_front_if(|_| matches!(operator, "<<" | "<<-"));
            redirections.push(Redirection { descriptor, operator, target: self.word()?, body });
        }
        self.depth -= 1;
        let is_missing = redirections.is_empty() && matches!(&form, Form::Simple(words) if words.is_empty());
        (!is_missing).then_some(Command { form, redirections })
    }

    fn function(&mut self) -> Option<Form<'a>> {
        let name = self.word()?;
        if matches!(self.items.get(1), Some(Item::Operator(")"))) {
            self.items.drain(..2);
        }
        self.skip(&["\n"]);
        Some(Form::Function(name, self.command()?.into()))
    }

    fn for_loop(&mut self) -> Option<Form<'a>> {
        let variable = self.word()?;
        self.skip(&["\n"]);
        Some(match self.take(&["in"]) {
            Some(_) => {
                Form::For(variable, std::iter::from_fn(|| self.word()).collect(), self.list(&["done"])?.0)
            }
            None => Form::Compound(self.list(&["done"])?.0),
        })
    }

    fn case(&mut self) -> Option<Form<'a>> {
        let mut commands = Vec::new();
        self.word()?;
        loop {
            self.skip(&["in", "\n"]);
            if self.take(&["esac"]).is_some() {
                return Some(Form::Compound(commands));
            }
            while !matches!(self.items.pop_front()?, Item::Operator(")")) {}
            let (arm, end) = self.list(&ENDS_OF_ARM)?;
            commands.extend(arm);
            if end == "esac" {
                return Some(Form::Compound(commands));
            }
        }
    }
}
