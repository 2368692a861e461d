<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.watchkeeper</groupId>
    <artifactId>watchkeeper-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>
  <artifactId>watchkeeper-bench-probe</artifactId>
  <description>The benchmark's scenarios, for any Java client.</description>

  <properties>
    <module.name>dev.watchkeeper.probe</module.name>
    <maven.install.skip>true</maven.install.skip>
  </properties>

  <dependencies>
    <!-- Each peer that builds children brings its own. -->
    <dependency>
      <groupId>io.fabric8</groupId>
      <artifactId>kubernetes-client</artifactId>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
