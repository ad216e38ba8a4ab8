//! Keeps the mark that says that the fleet's records are in a database, for when Redis is wiped.

use lapin::ExchangeKind;
use lapin::options::ExchangeDeclareOptions;
use lapin::types::FieldTable;

use super::{Broker, BrokerError, with_timeout};

impl Broker {
    /// Sets or removes the mark.
    pub async fn set_database_mark(&self, is_marked: bool) -> Result<(), BrokerError> {
        let link = self.counter.get_or_open(self.connect()).await?;
        let set = async {
            let (channel, mark) = (&link.channel, self.topology.database_mark().into());
            if is_marked {
                let durable = ExchangeDeclareOptions { durable: true, ..Default::default() };
                channel
                    .exchange_declare(mark, ExchangeKind::Direct, durable, FieldTable::default())
                    .await
            } else {
                channel.exchange_delete(mark, Default::default()).await
            }
        };
        self.counter.drop_if_failed(&link, with_timeout(set).await).await
    }

    /// Says whether a dispatcher has marked the fleet as one with a database.
    pub async fn has_database_mark(&self) -> Result<bool, BrokerError> {
        let link = self.counter.get_or_open(self.connect()).await?;
        let look = async {
            // RabbitMQ closes the channel if the exchange is missing.
            let channel = link.connection.create_channel().await?;
            let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
            let (mark, kind) = (self.topology.database_mark().into(), ExchangeKind::Direct);
            match channel.exchange_declare(mark, kind, passive, FieldTable::default()).await {
                Err(error) if error.is_amqp_soft_error() => Ok(false),
                found => found.map(|()| true),
            }
        };
        self.counter.drop_if_failed(&link, with_timeout(look).await).await
    }
}
