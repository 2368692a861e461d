package dev.watchkeeper.cli.internal;

import dev.watchkeeper.cli.io.internal.Output;
import dev.watchkeeper.runtime.internal.Durations;
import dev.watchkeeper.runtime.internal.Text;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.time.Duration;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/**
 * Data goes to standard output, and everything else to standard error. Exits 0, 1 for a failure, 2 for wrong usage, 3
 * for findings, or 4 if it cannot tell, as when another replica has to be asked.
 */
@Command(
        name = "watchkeeper",
        description = "A Kubernetes controller runtime, and the tools built on it.",
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        subcommands = {
            DemoCommand.class,
            NewCommand.class,
            AddCommand.class,
            CheckCrdsCommand.class,
            ApplyCrdsCommand.class,
            MigrateCommand.class,
            StopConversionCommand.class,
            DevCommand.class,
            ExploreCommand.class,
            WatchCommand.class,
            DoctorCommand.class,
            ExplainCommand.class,
            RetryCommand.class,
            SweepCommand.class,
            RecordCommand.class,
            HistoryCommand.class,
            FleetCommand.class,
            CompletionCommand.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        System.exit(new CommandLine(new Main())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setExpandAtFiles(false)
                .registerConverter(Duration.class, Main::duration)
                .setParameterExceptionHandler((e, unused) -> complain(
                        e.getMessage() + suggestion(e) + " (see "
                                + e.getCommandLine().getCommandSpec().qualifiedName() + " --help)",
                        2))
                .setExecutionExceptionHandler((e, command, parsed) -> {
                    if (e instanceof IOException && Output.isReaderGone(Text.of(e))) {
                        return 0;
                    }
                    LoggerFactory.getLogger(Main.class).debug("The command failed", e);
                    return complain(
                            e instanceof NoSuchFileException missing
                                    ? "there is no file " + missing.getFile()
                                    : e.getMessage() == null || e instanceof FileSystemException
                                            ? e.toString()
                                            : e.getMessage(),
                            e instanceof UsageException ? 2 : 1);
                })
                .execute(args));
    }

    private static String suggestion(CommandLine.ParameterException e) {
        return e instanceof CommandLine.UnmatchedArgumentException unmatched
                        && !unmatched.getSuggestions().isEmpty()
                ? "; did you mean " + unmatched.getSuggestions().get(0) + "?"
                : "";
    }

    private static Duration duration(String typed) {
        try {
            return Durations.parse(typed);
        } catch (IllegalArgumentException e) {
            throw new CommandLine.TypeConversionException(e.getMessage());
        }
    }

    private static int complain(String message, int status) {
        System.err.println("watchkeeper: " + Text.line(message, 4000));
        return status;
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"watchkeeper " + Main.class.getPackage().getImplementationVersion()};
        }
    }
}
