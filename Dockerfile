FROM debian:13-slim AS build
COPY . /src
RUN /src/scripts/package /package

FROM debian:13-slim
# A copy, since Buildah's layer cache does not notice a change to a mounted stage.
COPY --from=build /package/tazuna_*.deb /tmp/
RUN apt-get update && \
    apt-get install -y --no-install-recommends /tmp/tazuna_*.deb && \
    rm -rf /var/lib/apt/lists/* /tmp/tazuna_*.deb
USER tazuna
WORKDIR /var/lib/tazuna
VOLUME /var/lib/tazuna
EXPOSE 8700 8701
ENTRYPOINT ["tazuna"]
CMD ["serve", "--config", "/etc/tazuna/tazuna.yaml"]
