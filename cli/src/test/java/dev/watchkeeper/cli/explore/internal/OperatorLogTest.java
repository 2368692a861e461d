package dev.watchkeeper.cli.explore.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OperatorLogTest {
    private static final String PYTHON = """
    Traceback (most recent call last):
      File "/usr/lib/python3.11/threading.py", line 982, in run
      File "/app/notes.py", line 12, in reconcile
        extra = spec["extra"]
    KeyError: 'extra'
    """;

    @TempDir
    Path directory;

    private OperatorLog logOf(String output) throws IOException {
        return new OperatorLog(Files.writeString(directory.resolve("output"), output));
    }

    @Test
    void findsTheMistakesOfSeveralLanguagesAndWhereTheyAre() throws IOException {
        assertThat(logOf(PYTHON).nextBug()).hasValueSatisfying(bug -> {
            assertThat(bug.cause()).isEqualTo("KeyError: 'extra'");
            assertThat(bug.stack()).contains("notes.py\", line 12").doesNotContain("threading");
        });
        assertThat(logOf("TypeError: Cannot read properties of undefined\n    at sync (/app/notes.js:3:9)\n")
                        .nextBug()
                        .orElseThrow()
                        .stack())
                .contains("notes.js:3");
        assertThat(logOf("thread 'main' panicked at src/main.rs:4:5:\n")
                        .nextBug()
                        .orElseThrow()
                        .cause())
                .contains("src/main.rs:4");
    }

    @Test
    void anErrorOfTheNetworkIsNoMistake() throws IOException {
        assertThat(logOf(PYTHON.replace("KeyError: 'extra'", "ConnectionError: refused"))
                        .nextBug())
                .isEmpty();
    }

    @Test
    void aLaterWriteEndsAnExceptionUnlessItTellsOfIt() throws IOException {
        OperatorLog told = logOf(PYTHON);
        told.noteWrite("{\"status\": {\"message\": \"'extra'\"}}");
        assertThat(told.nextBug()).isPresent();
        OperatorLog over = logOf(PYTHON);
        over.noteWrite("{\"data\": {\"extra\": \"none\"}}");
        assertThat(over.nextBug()).isEmpty();
    }
}
