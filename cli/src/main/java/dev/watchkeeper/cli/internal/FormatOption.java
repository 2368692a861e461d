package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.io.internal.Output;
import picocli.CommandLine.Option;

/** {@code -o}, for the commands that print rows. */
final class FormatOption {
    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            description = "table (the default) or jsonl.")
    Output.Format format = Output.Format.TABLE;
}
