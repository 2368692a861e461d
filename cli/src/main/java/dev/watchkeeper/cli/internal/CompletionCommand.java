package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.io.internal.Output;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.AutoComplete;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "completion",
        description = "Print a shell's completion script. Load it with: source <(watchkeeper completion bash)")
final class CompletionCommand implements Callable<Integer> {
    /** One script serves both. */
    enum Shell {
        BASH,
        ZSH
    }

    @Spec
    CommandSpec self;

    @Parameters(paramLabel = "SHELL", arity = "0..1", description = "bash (the default) or zsh.")
    Shell shell = Shell.BASH;

    @Override
    public Integer call() throws IOException {
        new Output().line(AutoComplete.bash(self.root().name(), self.root().commandLine()));
        return 0;
    }
}
