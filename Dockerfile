FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The .git of a worktree or a shared clone points outside the context, so it gives no version.
RUN git status >/dev/null 2>&1 || rm -rf .git
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/infersweep ./cmd/infersweep \
 && CGO_ENABLED=0 go run -trimpath ./packaging/extras /out

FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates git \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home infersweep
COPY --from=build /out/infersweep /usr/local/bin/
COPY --from=build /src/LICENSE /out/THIRD-PARTY-NOTICES.txt /usr/share/doc/infersweep/
USER 10001
WORKDIR /home/infersweep
EXPOSE 8411
ENTRYPOINT ["infersweep"]
CMD ["--help"]
