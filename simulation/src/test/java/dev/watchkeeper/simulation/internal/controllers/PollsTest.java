package dev.watchkeeper.simulation.internal.controllers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.watchkeeper.cache.Key;
import dev.watchkeeper.controller.ControllerBuilder;
import dev.watchkeeper.controller.Result;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PollsTest extends OneController {
    private static final Duration PERIOD = Duration.ofSeconds(10);

    private final Map<Key, String> outside = new HashMap<>();
    private final List<Long> secondsOfPolls = new ArrayList<>();
    private int relapses;
    private boolean hanging;
    private int hung;
    private int mostHung;

    private Consumer<ControllerBuilder<App>> operator(boolean inOneCall, Reading reading) {
        return builder -> (inOneCall
                        ? builder.polls("outside", PERIOD, () -> outside)
                        : builder.polls("outside", PERIOD, (app, context) -> reading.of(Key.of(app))))
                .reconcile((app, context) -> {
                    calls.add(app.getMetadata().getName());
                    outside.put(Key.of(app), relapses-- > 0 ? "drifted" : "right");
                    return Result.done();
                });
    }

    private interface Reading {
        String of(Key key) throws Exception;
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theSameDriftIsRepairedAsOftenAsItComes(boolean inOneCall) {
        play(operator(inOneCall, outside::get), () -> {
            for (int round = 0; round < 4; round++) {
                outside.put(KEY, "drifted");
                for (int waited = 0; !outside.get(KEY).equals("right"); waited++) {
                    assertThat(waited).isLessThanOrEqualTo(11);
                    pass(1);
                }
                pass(2);
            }
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDriftThatReturnsBeforeAnyReadingHasSeenItsRepairIsRepairedToo(boolean inOneCall) {
        play(operator(inOneCall, outside::get), () -> {
            pass(30);
            relapses = 1;
            outside.put(KEY, "drifted");
            pass(22);
            assertThat(outside).containsEntry(KEY, "right");

            pass(30);
            calls.clear();
            pass(60);
            assertThat(calls).isEmpty();
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anUnchangedObjectIsReconciledOnceAfterAStart(boolean inOneCall) {
        outside.put(KEY, "right");
        play(operator(inOneCall, outside::get), () -> {
            pass(60);
            assertThat(calls).containsExactly("x");
        });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatANewObjectHasMadeIsMadeAgainIfItGoesBeforeAnyReading(boolean inOneCall) {
        play(operator(inOneCall, outside::get), () -> {
            pass(30);
            createApps("a", "new", 1);
            time.sleepDeaf(Duration.ofMillis(500));
            assertThat(outside.remove(new Key("a", "new-0"))).isNotNull();
            pass(12);
            assertThat(outside).containsKey(new Key("a", "new-0"));
        });
    }

    @Test
    void aSystemThatTimesOutQuicklyDelaysOnlyItsOwnObjectsToo() {
        play(
                operator(false, key -> {
                    if (hanging && key.name().startsWith("dead")) {
                        time.sleep(Duration.ofSeconds(1));
                        throw new IllegalStateException("timed out");
                    }
                    return outside.get(key);
                }),
                () -> {
                    createApps("a", "dead", 1200);
                    pass(30);
                    hanging = true;
                    pass(60);
                    for (int round = 0; round < 2; round++) {
                        outside.put(KEY, "drifted");
                        pass(11);
                        assertThat(outside).containsEntry(KEY, "right");
                    }
                    hanging = false;
                });
    }

    @Test
    void aPollThatHasLostAllItsThreadsStopsNoOtherPoll() {
        Consumer<ControllerBuilder<App>> withDeadSystem = builder -> builder.polls("dead", PERIOD, (app, context) -> {
            mostHung = Math.max(mostHung, ++hung);
            while (hanging) {
                pass(20);
            }
            hung--;
            return "";
        });
        play(withDeadSystem.andThen(operator(false, outside::get)), () -> {
            createApps("a", "many", 300);
            pass(30);
            hanging = true;
            pass(60);
            outside.put(KEY, "drifted");
            pass(11);
            assertThat(outside).containsEntry(KEY, "right");
            assertThat(mostHung).isEqualTo(256);
            hanging = false;
            pass(30);
        });
    }

    @Test
    void aPollThatNeedsTheFirstReconcileFailsNothing() {
        play(operator(false, key -> outside.get(key).strip()), () -> {
            pass(60);
            assertThat(calls).containsExactly("x", "x");
            assertThat(findings()).isEmpty();
        });
    }

    @Test
    void thePollsOfManyObjectsAreSpreadOverThePeriod() {
        play(
                operator(false, key -> {
                    secondsOfPolls.add(time.nanos() / 1_000_000_000);
                    return "same";
                }),
                () -> {
                    createApps("a", "many", 199);
                    pass(40);
                    secondsOfPolls.clear();
                    pass(20);
                    assertThat(secondsOfPolls.size()).isBetween(390, 410);
                    assertThat(secondsOfPolls).allMatch(second -> Collections.frequency(secondsOfPolls, second) <= 26);
                });
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDeadSystemDelaysOnlyItsOwnObjectsAndIsAFinding(boolean deaf) {
        play(
                operator(false, key -> {
                    if (hanging && key.name().startsWith("dead")) {
                        mostHung = Math.max(mostHung, ++hung);
                        try {
                            while (hanging) {
                                if (deaf) {
                                    pass(20);
                                } else {
                                    time.sleep(Duration.ofSeconds(20));
                                }
                            }
                        } finally {
                            hung--;
                        }
                    }
                    return outside.get(key);
                }),
                () -> {
                    createApps("a", "dead", deaf ? 100 : 500);
                    pass(30);
                    hanging = true;
                    pass(60);
                    outside.put(KEY, "drifted");
                    pass(11);
                    assertThat(outside).containsEntry(KEY, "right");
                    assertThat(findings()).singleElement().asString().contains("failing-poll", "not answered");
                    assertThat(mostHung).isLessThanOrEqualTo(100);

                    hanging = false;
                    pass(60);
                    assertThat(findings()).isEmpty();
                });
    }
}
