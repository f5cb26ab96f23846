"""Gives launches to an engine's own argument parser, and starts nothing.

Usage: parsers.py PACKAGE LAUNCHES.json ANSWER.json
"""

import argparse
import contextlib
import io
import json
import sys


def vllm():
    from vllm.entrypoints.cli.serve import ServeSubcommand
    from vllm.utils.argparse_utils import FlexibleArgumentParser

    top, command = FlexibleArgumentParser(), ServeSubcommand()
    parser = command.subparser_init(top.add_subparsers(dest="subparser"))

    def parse(words):
        args = top.parse_args(["serve", *words])
        command.validate(args)
        return args

    return parser, parse


def sglang():
    from sglang.srt.server_args import ServerArgs

    parser = argparse.ArgumentParser()
    ServerArgs.add_cli_args(parser)
    return parser, parser.parse_args


def router(package):
    module = __import__(package + ".launch_router", fromlist=["parse_router_args"])

    def parse(words):
        args = module.parse_router_args(words)
        args._validate_router_args()
        return args

    return None, parse


def switches(parser):
    """Returns each on/off flag, with the flags that the parser reads as its opposite."""
    found = {}
    for action in parser._actions if parser else []:
        if isinstance(action, argparse.BooleanOptionalAction):
            off = []
            for flag, other in parser._option_string_actions.items():
                if other is action:
                    values = argparse.Namespace()
                    action(parser, values, [], flag)
                    if not getattr(values, action.dest):
                        off.append(flag)
            found[action.option_strings[0]] = off
        elif isinstance(action, argparse._StoreTrueAction):
            found[action.option_strings[0]] = []
    return found


def main(package, launches, answer):
    parser, parse = {"vllm": vllm, "sglang": sglang}.get(package, lambda: router(package.replace("-", "_")))()
    errors = []
    with open(launches) as file:
        for words in json.load(file):
            said = io.StringIO()
            try:
                with contextlib.redirect_stderr(said):
                    parse(words)
                errors.append("")
            except (Exception, SystemExit) as error:
                errors.append(f"{error!r} {said.getvalue().rpartition('error:')[2]}")
    with open(answer, "w") as file:
        json.dump({"errors": errors, "switches": switches(parser), "flags": list(parser._option_string_actions) if parser else []}, file)


main(*sys.argv[1:])
