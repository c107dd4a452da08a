package shell

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"sgl-diffusion-engine/campaign"
)

// Script is a pasted shell command, reduced to its one benchmark. Nothing in it is executed.
type Script struct {
	// Words are the variable assignments, and then the benchmark's program and arguments.
	Words []string
	// Directory is where cd leads, and VirtualEnv the environment that is activated. Both are empty if unset,
	// and may be relative to the directory in which the script starts.
	Directory, VirtualEnv string
	// Notices say what was dropped. They name programs only, since an argument may be a secret.
	Notices []string
}

// scriptReader holds the state of the shell while the statements are read in order.
type scriptReader struct {
	Script
	environ     []string
	assignments []string
	// acceptsMoreWords is set while the next line continues the benchmark.
	acceptsMoreWords bool
	// expandedNames are the variables that the script expands anywhere.
	expandedNames []string
	localNames    map[string]bool
}

var (
	shellPrompt = regexp.MustCompile(`^\s*\$ `)
	// These programs change nothing that a run depends on.
	harmlessPrograms = []string{"set", "mkdir", "echo", "printf", "clear", "date", "pwd", "ls", "sleep", "nvidia-smi", "ulimit", "rm"}
)

// ReadScript expands a pasted command as a shell would, except that a line break does not end the benchmark.
func ReadScript(text string, environ []string) (Script, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(shellPrompt.ReplaceAllString(text, "")), "")
	if err != nil {
		return Script{}, campaign.BadInput("the command is not valid shell syntax: %v", err)
	}
	r := &scriptReader{environ: slices.Clone(environ), localNames: map[string]bool{}}
	for node := range syntax.Preorder(file) {
		if expansion, isExpansion := node.(*syntax.ParamExp); isExpansion && expansion.Param != nil {
			r.expandedNames = append(r.expandedNames, expansion.Param.Value)
		}
	}
	for _, statement := range file.Stmts {
		if err := r.readStatement(statement); err != nil {
			return Script{}, err
		}
	}
	r.Words, r.Notices = slices.Concat(r.assignments, r.Words), campaign.ListDistinct(r.Notices)
	return r.Script, nil
}

func (r *scriptReader) announceDropped(format string, args ...any) {
	r.Notices = append(r.Notices, "Dropped from the command: "+fmt.Sprintf(format, args...)+".")
}

func (r *scriptReader) readStatement(statement *syntax.Stmt) (err error) {
	switch command := statement.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		err = r.readCall(command)
	case *syntax.DeclClause:
		if len(r.Words) == 0 {
			err = r.readAssignments(command.Args, true)
		}
		r.acceptsMoreWords = false
	case *syntax.TimeClause:
		r.announceDropped("time")
		if command.Stmt != nil {
			err = r.readStatement(command.Stmt)
		}
	case *syntax.BinaryCmd:
		err = r.readBinary(command)
	case *syntax.Subshell:
		for _, inner := range command.Stmts {
			err = errors.Join(err, r.readStatement(inner))
		}
	default:
		err = campaign.BadInput("line %d of the command holds a loop, a condition or a function; give one benchmark command", statement.Pos().Line())
	}
	if len(statement.Redirs) > 0 {
		r.announceDropped("the redirection; logs --run ID shows what a run printed")
	}
	if statement.Background {
		r.announceDropped("&; launch --detach returns at once")
	}
	if statement.Semicolon.IsValid() || len(statement.Redirs) > 0 {
		r.acceptsMoreWords = false
	}
	return err
}

func (r *scriptReader) readBinary(command *syntax.BinaryCmd) error {
	if err := r.readStatement(command.X); err != nil {
		return err
	}
	r.acceptsMoreWords = false
	switch {
	case command.Op == syntax.AndStmt:
		return r.readStatement(command.Y)
	case command.Op != syntax.OrStmt && startsSGLang(getProgramName(command.Y.Cmd)) && !slices.ContainsFunc(r.Words, startsSGLang):
		return campaign.BadInput("the command pipes another program's output into the benchmark; give its input as a file")
	}
	r.announceDropped("%s %s", command.Op, getProgramName(command.Y.Cmd))
	return nil
}

func startsSGLang(program string) bool {
	return IsInterpreter(program) || filepath.Base(program) == "sglang"
}

func getProgramName(command syntax.Command) string {
	if call, isCall := command.(*syntax.CallExpr); isCall && len(call.Args) > 0 && call.Args[0].Lit() != "" {
		return call.Args[0].Lit()
	}
	return "a further command"
}

// continuesBenchmark reports whether call is a further line of the benchmark's words, and not a command of its own.
func (r *scriptReader) continuesBenchmark(call *syntax.CallExpr) bool {
	if !r.acceptsMoreWords || len(call.Args) == 0 {
		return false
	}
	first, previous := call.Args[0].Lit(), r.Words[len(r.Words)-1]
	hasFlags := slices.ContainsFunc(r.Words, func(word string) bool { return strings.HasPrefix(word, "--") })
	if !hasFlags || first == "" || strings.HasPrefix(first, "-") {
		return true
	}
	// A word is a flag's value unless it names a program.
	_, err := exec.LookPath(first)
	isProgram := err == nil || slices.Contains(harmlessPrograms, first) || slices.Contains([]string{"cd", "exit", "deactivate", "wait"}, first)
	return !isProgram || strings.HasPrefix(previous, "--") && len(call.Args) == 1 && !slices.Contains(harmlessPrograms, first)
}

func (r *scriptReader) readCall(call *syntax.CallExpr) error {
	if len(r.Words) > 0 && !r.continuesBenchmark(call) {
		r.acceptsMoreWords = false
		return r.dropLaterCommand(call)
	}
	// As in a shell, the arguments do not see the assignments in front of them.
	var words []string
	for _, word := range call.Args {
		fields, err := r.expandWord(word)
		if err != nil {
			return err
		}
		words = append(words, fields...)
	}
	if err := r.readAssignments(call.Assigns, len(call.Args) > 0); err != nil {
		return err
	}
	if len(r.Words) == 0 && len(words) > 0 && r.readPreparation(words) {
		return nil
	}
	r.Words = append(r.Words, words...)
	r.acceptsMoreWords = true
	if len(r.Words) > 0 {
		return refuseLauncher(r.Words[0])
	}
	return nil
}

func (r *scriptReader) dropLaterCommand(call *syntax.CallExpr) error {
	program := getProgramName(call)
	switch {
	case !startsSGLang(program):
		r.announceDropped("%s, which follows the benchmark", program)
		return nil
	case slices.ContainsFunc(r.Words, startsSGLang):
		return campaign.BadInput("the command runs %s a second time, at line %d; give one benchmark", program, call.Pos().Line())
	}
	return campaign.BadInput("the command runs %s before the benchmark, and nothing in a command is executed; run that in your shell before launch", r.Words[0])
}

// readPreparation reports whether words are a step that people type before the benchmark, and applies it.
func (r *scriptReader) readPreparation(words []string) bool {
	resolvePath := func(path string) string {
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(r.Directory, path)
	}
	switch program := words[0]; {
	case program == "cd" && len(words) == 2:
		r.Directory = resolvePath(words[1])
		if filepath.IsAbs(r.Directory) {
			r.environ = append(r.environ, "PWD="+r.Directory)
		} else {
			r.environ = append(r.environ, "PWD="+filepath.Join(expand.ListEnviron(r.environ...).Get("PWD").Str, words[1]))
		}
	case (program == "source" || program == ".") && len(words) == 2 && strings.HasSuffix(words[1], "bin/activate"):
		r.VirtualEnv = resolvePath(filepath.Dir(filepath.Dir(words[1])))
	case slices.Contains(harmlessPrograms, program):
		r.announceDropped("%s", program)
	default:
		return false
	}
	return true
}

// readAssignments applies assignments. One that is not exported, and that the script expands, stays out of the benchmark's environment.
func (r *scriptReader) readAssignments(assignments []*syntax.Assign, isExported bool) error {
	for _, assignment := range assignments {
		if assignment.Naked {
			if assignment.Name != nil && isExported && r.localNames[assignment.Name.Value] {
				r.assignments = append(r.assignments, assignment.Name.Value+"="+GetVariable(r.environ, assignment.Name.Value))
			}
			continue
		}
		name := assignment.Name.Value
		if assignment.Array != nil || assignment.Append || assignment.Index != nil {
			return campaign.BadInput("the assignment to %s must have the form %[1]s=value", name)
		}
		// In PYTHONPATH=python:$PYTHONPATH the variable itself may be unset.
		config := &expand.Config{Env: expand.ListEnviron(append([]string{name + "="}, r.environ...)...), NoUnset: true}
		var value string
		if assignment.Value != nil {
			err := refuseSubstitution(assignment.Value)
			if err == nil {
				value, err = expand.Literal(config, assignment.Value)
			}
			if err != nil {
				return describeExpansionError(err)
			}
		}
		isInherited := expand.ListEnviron(r.environ...).Get(name).IsSet() && !r.localNames[name]
		r.localNames[name] = !isExported && !isInherited && slices.Contains(r.expandedNames, name) && !strings.HasSuffix(name, "PATH")
		r.environ = append(r.environ, name+"="+value)
		if !r.localNames[name] {
			r.assignments = append(r.assignments, name+"="+value)
		}
	}
	return nil
}

func (r *scriptReader) expandWord(word *syntax.Word) (fields []string, err error) {
	if word.Lit() == `\ ` {
		return nil, nil // a space after the backslash that ends a line
	}
	if err = refuseSubstitution(word); err == nil {
		fields, err = expand.Fields(&expand.Config{Env: expand.ListEnviron(r.environ...), NoUnset: true}, word)
	}
	return fields, describeExpansionError(err)
}

func refuseSubstitution(word *syntax.Word) error {
	for node := range syntax.Preorder(word) {
		switch node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return errors.New("it runs another command; write out the result")
		}
	}
	return nil
}

func describeExpansionError(err error) error {
	if unset, isUnset := errors.AsType[expand.UnsetParameterError](err); isUnset {
		return campaign.BadInput("the command uses $%s, which is not set", unset.Node.Param.Value)
	}
	if err != nil {
		return campaign.BadInput("the command cannot be expanded: %v", err)
	}
	return nil
}
