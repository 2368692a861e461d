package dev.watchkeeper.bench.internal;

import dev.watchkeeper.cache.Selector;
import dev.watchkeeper.testkit.TestCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import tools.jackson.databind.JsonNode;

/** {@code watch --state} under SIGKILL: whatever it has ever printed as existing must end up deleted or current. */
record KillSoak(TestCluster cluster, Path scratch, Random random) {
    String run(int kills) throws IOException, InterruptedException {
        var churn = new Churn(cluster, random);
        var killer = new Killer(
                cluster,
                scratch.resolve("out.jsonl"),
                random,
                List.of(
                        "watch",
                        "configmaps",
                        "-o",
                        "jsonl",
                        "--state",
                        scratch.resolve("state").toString()));
        killer.kill(kills, true, () -> churn.write(1));
        Soaks.check(killer.start("--until-synced").waitFor() == 0, () -> "the last run failed");
        Map<String, String> truth = churn.truth(Selector.everything());
        Map<String, String> told = new HashMap<>();
        Set<String> deleted = new HashSet<>();
        int gaps = 0;
        for (JsonNode line : Killer.lines(killer.output())) {
            String uid = line.path("uid").asString("");
            switch (line.get("type").asString()) {
                case "ADDED", "UPDATED" ->
                    told.put(uid, line.get("resourceVersion").asString());
                case "DELETED" -> {
                    told.remove(uid);
                    deleted.add(uid);
                }
                case "GAP" -> gaps++;
                default -> {}
            }
        }
        Soaks.check(Collections.disjoint(deleted, truth.keySet()), () -> "a delete was invented");
        Soaks.check(told.equals(truth), () -> "a change was lost: told " + told + ", but the server has " + truth);
        return kills + " kills, " + churn.writes() + " writes, " + gaps + " gaps, " + deleted.size()
                + " deletes delivered, none lost and none invented";
    }
}
