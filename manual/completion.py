"""Turns the commands' help into completion scripts for bash, zsh and fish."""
import re
from shlex import quote
from string import Template

from help_text import Command, Flag, Help

BASH = Template("""\
# Generated from callsift's --help.
_callsift() {
  local cur prev words cword split
  _init_completion -s || return
  if ((cword == 1)) || [[ $$cword == 2 && $$prev == help ]]; then
    mapfile -t COMPREPLY < <(compgen -W '$commands --help --version' -- "$$cur")
    return
  fi

  local flags= runs_a_program= ended= index word
  local -A values=()  # for each flag that takes a value, its choices if it has any
  case $${words[1]} in
$cases
  esac

  # Bash's own words, which are split at "=" too, are the ones that _command_offset counts.
  for ((index = 2; index <= COMP_CWORD; index++)); do
    word=$${COMP_WORDS[index]}
    if [[ ! $$ended && $$word == -* ]]; then
      [[ $$word == -- ]] && ((index < COMP_CWORD)) && ended=1
      [[ $${values[$$word]+set} ]] && ((index++))
      while [[ $${COMP_WORDS[index]-} == [=:] || $${COMP_WORDS[index + 1]-} == [=:] ]]; do
        ((index++))
      done
    elif [[ $$runs_a_program ]]; then
      _command_offset "$$index"
      return
    fi
  done

  if [[ ! $$ended && $${values[$$prev]-} ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$${values[$$prev]}" -- "$$cur")
  elif [[ ! $$ended && $$cur == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$$flags" -- "$$cur")
  else
    _filedir
  fi
}
complete -F _callsift callsift
""")

ZSH = Template("""\
#compdef callsift
# Generated from callsift's --help.
if ((CURRENT == 2)); then
  local -a names=($commands)
  _describe command names
  return
fi
shift words
((CURRENT--))
case $$words[1] in
$cases
esac
""")
ZSH_PROGRAM = ["(-)1:program:_command_names -e",
               "*::arguments:{[[ $words[1] == -- ]] && shift words && ((CURRENT--)); _normal}"]


def brief(flag: Flag) -> str:
    return flag.help.split(";")[0]


def bash_case(command: Command) -> str:
    values = " ".join(f"[{spelling}]={quote(' '.join(flag.choices))}"
                      for flag in command.flags if flag.value for spelling in flag.spellings)
    return (f"    {command.name})\n"
            f"      flags={quote(' '.join(flag.name for flag in command.flags))}\n"
            f"      values=({values})\n"
            f"      runs_a_program={'1' if command.runs_a_program else ''}\n"
            "      ;;")


def bash(help: Help) -> str:
    return BASH.substitute(commands=" ".join(command.name for command in help.commands),
                           cases="\n".join(map(bash_case, help.commands)))


def zsh_specification(flag: Flag, spelling: str) -> str:
    def plain(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    if not flag.value:
        return f"*{spelling}[{plain(brief(flag))}]"
    action = f"({' '.join(flag.choices)})" if flag.choices else "_files"
    joint = "=" if spelling == flag.name else "+"
    return f"*{spelling}{joint}[{plain(brief(flag))}]:{plain(flag.value)}:{action}"


def zsh_case(command: Command) -> str:
    words = [zsh_specification(flag, name) for flag in command.flags for name in flag.spellings]
    words += ZSH_PROGRAM if command.runs_a_program else ["*:file:_files"]
    return " \\\n      ".join([f"  {command.name})\n    _arguments -S", *map(quote, words)]) + " ;;"


def zsh(help: Help) -> str:
    commands = (quote(f"{command.name}:{command.summary}") for command in help.commands)
    return ZSH.substitute(commands=" ".join(commands),
                          cases="\n".join(map(zsh_case, help.commands)))


def fish(help: Help) -> str:
    lines = ["# Generated from callsift's --help."]
    for command in help.commands:
        lines.append(f"complete -c callsift -n __fish_use_subcommand -f -a {command.name} "
                     f"-d {quote(command.summary)}")
        condition = quote(f"contains -- {command.name} (commandline -opc)[2]")
        for flag in command.flags:
            words = ["complete -c callsift -n", condition, "-l", flag.name.removeprefix("--")]
            if flag.letter:
                words += ["-s", flag.letter.removeprefix("-")]
            if flag.value:
                words += ["-x -a", quote(" ".join(flag.choices))] if flag.choices else ["-r"]
            lines.append(" ".join([*words, "-d", quote(brief(flag))]))
    return "\n".join(lines) + "\n"
