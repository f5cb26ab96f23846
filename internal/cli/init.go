package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/infersweep/infersweep/internal/base/diag"
	"github.com/infersweep/infersweep/internal/project"
	"github.com/infersweep/infersweep/internal/project/command"
	"github.com/infersweep/infersweep/internal/run/executor"
	"github.com/infersweep/infersweep/internal/run/recipe"
)

type initOptions struct {
	project.InitOptions
	schemasOnly bool
	format      string
}

func newInitCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init (--engine ENGINE --model MODEL | --from COMMAND)",
		Short: "Write a project that measures a model on this machine, or another",
		Long: `Write a project that measures one model on one or more engines, with the same
workload. Images and sizes suit this machine's GPUs, the model's weights and its
context. With no GPU, an engine that is installed is run on the CPU. No file is
replaced. With --ssh or --kubernetes, the GPUs and engines are looked for there.

--from takes the engine, model, image, sizes, flags and variables from a command
that works, with or without Docker or podman, and from the scripts and config
files that it names. The command is not run. If a part of it cannot be placed,
that part is named and nothing is written.`,
		Example: `  infersweep init --engine llama.cpp --model model.gguf
  infersweep -C compare init --engine vllm --engine sglang --model Qwen/Qwen3-8B-FP8
  infersweep init --ssh ubuntu@gpu1 --engine vllm --model Qwen/Qwen3-8B-FP8
  infersweep init --from 'docker run --gpus all vllm/vllm-openai:v0.27.1 Qwen/Qwen3-8B-FP8 -tp 2'`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{createsProject: "yes"},
		RunE:        o.run,
	}
	f := cmd.Flags()
	f.StringArrayVar(&o.Engines, "engine", nil, "one of "+strings.Join(recipe.Engines(), ", ")+" (repeatable)")
	f.StringVar(&o.Model, "model", "", "a Hugging Face id, a folder, or a GGUF file")
	f.StringVar(&o.From, "from", "", "a shell `COMMAND` that starts the server, in quotes; - reads it from standard input")
	f.StringArrayVar(&o.Hosts, "ssh", nil, "measure on `HOST`, written as for ssh (repeatable)")
	f.StringVar(&o.Namespace, "kubernetes", "", "measure in this `NAMESPACE` of kubectl's current cluster")
	f.StringVar(&o.Precision, "precision", "", "the precision that labels the points (default: from the model's name)")
	f.IntVar(&o.ISL, "isl", 0, "most tokens in a prompt (default: 1024, or 128 with no GPU)")
	f.IntVar(&o.OSL, "osl", 0, "most tokens in a reply (default: 1024, or 32 with no GPU)")
	f.BoolVar(&o.schemasOnly, "schemas", false, "only write this version's JSON Schemas into schemas/, for editors")
	formatVar(cmd, &o.format, "text", "json")
	return cmd
}

func (o *initOptions) run(cmd *cobra.Command, _ []string) (err error) {
	var started project.InitResult
	if o.schemasOnly {
		started.Files, err = project.WriteSchemas()
	} else {
		started, err = o.start(cmd)
	}
	if err != nil {
		return err
	}
	if o.format == "json" {
		return printJSON(cmd.OutOrStdout(), started)
	}
	for _, file := range started.Files {
		fmt.Fprintln(cmd.OutOrStdout(), "wrote", file)
	}
	for _, note := range started.Notes {
		cmd.PrintErrln(note)
	}
	if !o.schemasOnly {
		cmd.PrintErrf("Measure with: %s run\n", invocation(cmd))
	}
	return nil
}

func (o *initOptions) start(cmd *cobra.Command) (_ project.InitResult, err error) {
	if o.From == "-" {
		text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), command.MaxSize+1))
		if err != nil {
			return project.InitResult{}, err
		}
		o.From = string(text)
	}
	switch {
	case o.From != "" && len(o.Engines) > 0:
		return project.InitResult{}, wrongCall("--from names the engine, so it takes no --engine")
	case o.From == "" && (len(o.Engines) == 0 || o.Model == ""):
		return project.InitResult{}, wrongCall("--engine and --model are required, or else --from")
	case len(o.Hosts) > 0 && o.Namespace != "":
		return project.InitResult{}, wrongCall("give --ssh or --kubernetes, not both")
	case cmd.Flags().Changed("kubernetes") && o.Namespace == "":
		return project.InitResult{}, wrongCall("--kubernetes needs a namespace")
	case min(o.ISL, o.OSL) < 0:
		return project.InitResult{}, wrongCall("--isl and --osl must be above 0")
	}
	for _, engine := range o.Engines {
		if _, ok := recipe.LookupPreset(engine); !ok {
			return project.InitResult{}, diag.WithFix(wrongCall("unknown engine %q", engine), "%s", diag.Suggest(engine, recipe.Engines()))
		}
	}
	o.Machine = executor.ThisMachine(cmd.Context())
	return project.Init(cmd.Context(), o.InitOptions)
}
