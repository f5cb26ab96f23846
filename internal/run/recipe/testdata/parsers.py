"""Gives launches to an engine's own argument parser, and starts nothing.

Usage: parsers.py PACKAGE LAUNCHES.json ANSWER.json
"""

import argparse
import contextlib
import io
import json
import os
import sys
from unittest import mock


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


def dynamo(module):
    """Dynamo lies in another environment than its engines, and TensorRT-LLM in none."""
    sys.path.append(os.environ["DYNAMO_PACKAGES"])
    if module == "vllm":
        from dynamo.vllm.args import _parse_cli_args

        return None, _parse_cli_args
    if module == "trtllm":
        sys.modules["tensorrt_llm"] = sys.modules["tensorrt_llm.llmapi"] = mock.MagicMock()
        from dynamo.trtllm.args import parse_args

        return None, parse_args

    # The SGLang worker's own function also fetches the model, so its two parsers are chained here.
    from dynamo.common.configuration.groups.runtime_args import DynamoRuntimeArgGroup
    from dynamo.sglang.backend_args import DynamoSGLangArgGroup

    own = argparse.ArgumentParser()
    DynamoRuntimeArgGroup().add_arguments(own)
    DynamoSGLangArgGroup().add_arguments(own)
    _, engine = sglang()
    return None, lambda words: engine(own.parse_known_args(words)[1])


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
    if package.startswith("dynamo."):
        parser, parse = dynamo(package.removeprefix("dynamo."))
    else:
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
