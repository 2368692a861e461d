package dev.watchkeeper.cli.history.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.time.ZonedDateTime;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TimesTest {
    @ParameterizedTest
    @CsvSource({
        "02:00, 2025-01-31T01:00:00Z",
        "2:00, 2025-01-31T01:00:00Z",
        "23:30, 2025-01-30T22:30:00Z",
        "02:00z, 2025-01-31T02:00:00Z",
        "2025-01-31 09:30:00 UTC+5:30, 2025-01-31T04:00:00Z",
        "2025-01-31 01:00:00 UTC-3, 2025-01-31T04:00:00Z",
        "2025-01-31 04:00:00 UTC, 2025-01-31T04:00:00Z",
        "1h, 2025-01-31T07:00:00Z"
    })
    void aTimeOfDayIsItsLastOccurrence(String typed, Instant meant) {
        assertThat(Times.parse(typed, ZonedDateTime.parse("2025-01-31T09:00+01:00")))
                .isEqualTo(meant);
    }
}
