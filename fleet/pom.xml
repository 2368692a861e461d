<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>dev.watchkeeper</groupId>
    <artifactId>watchkeeper-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>watchkeeper-fleet</artifactId>
  <description>TTL heartbeats, and a monitor in which bypassed never means dead.</description>

  <properties>
    <module.name>dev.watchkeeper.fleet</module.name>
    <no.api>false</no.api>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.watchkeeper</groupId>
      <artifactId>watchkeeper-core</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.fabric8</groupId>
      <artifactId>generator-annotations</artifactId>
      <version>${fabric8.version}</version>
      <scope>provided</scope>
    </dependency>
    <dependency>
      <groupId>net.jqwik</groupId>
      <artifactId>jqwik</artifactId>
      <version>1.9.3</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>io.fabric8</groupId>
        <artifactId>crd-generator-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
